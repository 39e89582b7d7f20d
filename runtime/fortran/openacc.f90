! OpenACC's runtime library. The numbers are those of include/openacc.h.
module openacc
  use iso_c_binding, only: c_devptr => c_ptr
  implicit none

  integer, parameter :: openacc_version = 201811
  integer, parameter :: acc_device_kind = 4, acc_handle_kind = 4, acc_device_property = 4, acc_device_property_kind = 4
  integer, parameter :: acc_device_current = -1, acc_device_none = 0, acc_device_default = 1, acc_device_host = 2
  integer, parameter :: acc_device_not_host = 3, acc_device_nvidia = 4, acc_device_radeon = 5
  integer, parameter :: acc_property_memory = 1, acc_property_free_memory = 2, acc_property_shared_memory_support = 3
  integer, parameter :: acc_property_name = 101, acc_property_vendor = 102, acc_property_driver = 103
  integer, parameter :: acc_async_noval = -1, acc_async_sync = -2, acc_async_default = -3

  ! Devices and queues.
  interface
    integer function acc_get_num_devices(dev_type) bind(c, name='acc2cu_get_num_devices')
      type(*), dimension(..) :: dev_type
    end function
    subroutine acc_set_device_type(dev_type) bind(c, name='acc2cu_set_device_type')
      type(*), dimension(..) :: dev_type
    end subroutine
    subroutine acc_set_device_num(dev_num, dev_type) bind(c, name='acc2cu_set_device_num')
      type(*), dimension(..) :: dev_num, dev_type
    end subroutine
    integer function acc_get_device_num(dev_type) bind(c, name='acc2cu_get_device_num')
      type(*), dimension(..) :: dev_type
    end function
    subroutine acc_init(dev_type) bind(c, name='acc2cu_init')
      type(*), dimension(..) :: dev_type
    end subroutine
    subroutine acc_init_device(dev_num, dev_type) bind(c, name='acc2cu_init_device')
      type(*), dimension(..) :: dev_num, dev_type
    end subroutine
    subroutine acc_shutdown(dev_type) bind(c, name='acc2cu_shutdown')
      type(*), dimension(..) :: dev_type
    end subroutine
    subroutine acc_shutdown_device(dev_num, dev_type) bind(c, name='acc2cu_shutdown_device')
      type(*), dimension(..) :: dev_num, dev_type
    end subroutine
    logical function acc_on_device(dev_type) bind(c, name='acc2cu_on_device')
      type(*), dimension(..) :: dev_type
    end function
    logical function acc_async_test(wait_arg) bind(c, name='acc2cu_async_test')
      type(*), dimension(..) :: wait_arg
    end function
    subroutine acc_wait(wait_arg) bind(c, name='acc2cu_wait')
      type(*), dimension(..) :: wait_arg
    end subroutine
    subroutine acc_wait_async(wait_arg, async_arg) bind(c, name='acc2cu_wait_async')
      type(*), dimension(..) :: wait_arg, async_arg
    end subroutine
    subroutine acc_wait_all_async(async_arg) bind(c, name='acc2cu_wait_all_async')
      type(*), dimension(..) :: async_arg
    end subroutine
    integer function acc_wait_any(count, wait_arg, dev_num) bind(c, name='acc2cu_wait_any')
      type(*), dimension(..) :: count, wait_arg
      type(*), dimension(..), optional :: dev_num
    end function
    integer function acc_wait_any_device(count, wait_arg, dev_num) bind(c, name='acc2cu_wait_any')
      type(*), dimension(..) :: count, wait_arg
      type(*), dimension(..), optional :: dev_num
    end function
    logical function acc_async_test_device(wait_arg, dev_num) bind(c, name='acc2cu_async_test_device')
      type(*), dimension(..) :: wait_arg, dev_num
    end function
    logical function acc_async_test_all_device(dev_num) bind(c, name='acc2cu_async_test_all_device')
      type(*), dimension(..) :: dev_num
    end function
    subroutine acc_wait_device(wait_arg, dev_num) bind(c, name='acc2cu_wait_device')
      type(*), dimension(..) :: wait_arg, dev_num
    end subroutine
    subroutine acc_wait_device_async(wait_arg, async_arg, dev_num) bind(c, name='acc2cu_wait_device_async')
      type(*), dimension(..) :: wait_arg, async_arg, dev_num
    end subroutine
    subroutine acc_wait_all_device(dev_num) bind(c, name='acc2cu_wait_all_device')
      type(*), dimension(..) :: dev_num
    end subroutine
    subroutine acc_wait_all_device_async(async_arg, dev_num) bind(c, name='acc2cu_wait_all_device_async')
      type(*), dimension(..) :: async_arg, dev_num
    end subroutine
    subroutine acc_set_default_async(wait_arg) bind(c, name='acc2cu_set_default_async')
      type(*), dimension(..) :: wait_arg
    end subroutine
    integer(8) function acc_get_cuda_stream(wait_arg) bind(c, name='acc2cu_get_cuda_stream')
      type(*), dimension(..) :: wait_arg
    end function
    subroutine acc_set_cuda_stream(wait_arg, stream) bind(c, name='acc2cu_set_cuda_stream')
      type(*), dimension(..) :: wait_arg, stream
    end subroutine
    integer(8) function acc_get_property(dev_num, dev_type, property) bind(c, name='acc2cu_get_property')
      type(*), dimension(..) :: dev_num, dev_type, property
    end function
    subroutine acc_get_property_string(dev_num, dev_type, property, string) bind(c, name='acc2cu_get_property_string')
      type(*), dimension(..) :: dev_num, dev_type, property, string
    end subroutine
    integer function acc_get_device_type() bind(c, name='acc_get_device_type')
    end function
    integer function acc_get_default_async() bind(c, name='acc_get_default_async')
    end function
    logical function acc_async_test_all() bind(c, name='acc_async_test_all')
    end function
    subroutine acc_wait_all() bind(c, name='acc_wait_all')
    end subroutine
    subroutine acc_async_wait_all() bind(c, name='acc_async_wait_all')
    end subroutine
    subroutine acc_async_wait(wait_arg) bind(c, name='acc2cu_wait')
      type(*), dimension(..) :: wait_arg
    end subroutine
  end interface

  ! Data. Without `bytes`, all of `data_arg` is meant.
  interface
    subroutine acc_copyin(data_arg, bytes) bind(c, name='acc2cu_copyin')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end subroutine
    subroutine acc_copyin_async(data_arg, bytes, async_arg) bind(c, name='acc2cu_copyin_async')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes, async_arg
    end subroutine
    subroutine acc_create(data_arg, bytes) bind(c, name='acc2cu_create')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end subroutine
    subroutine acc_create_async(data_arg, bytes, async_arg) bind(c, name='acc2cu_create_async')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes, async_arg
    end subroutine
    subroutine acc_copyout(data_arg, bytes) bind(c, name='acc2cu_copyout')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end subroutine
    subroutine acc_copyout_async(data_arg, bytes, async_arg) bind(c, name='acc2cu_copyout_async')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes, async_arg
    end subroutine
    subroutine acc_copyout_finalize(data_arg, bytes) bind(c, name='acc2cu_copyout_finalize')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end subroutine
    subroutine acc_copyout_finalize_async(data_arg, bytes, async_arg) bind(c, name='acc2cu_copyout_finalize_async')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes, async_arg
    end subroutine
    subroutine acc_delete(data_arg, bytes) bind(c, name='acc2cu_delete')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end subroutine
    subroutine acc_delete_async(data_arg, bytes, async_arg) bind(c, name='acc2cu_delete_async')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes, async_arg
    end subroutine
    subroutine acc_delete_finalize(data_arg, bytes) bind(c, name='acc2cu_delete_finalize')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end subroutine
    subroutine acc_delete_finalize_async(data_arg, bytes, async_arg) bind(c, name='acc2cu_delete_finalize_async')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes, async_arg
    end subroutine
    subroutine acc_update_device(data_arg, bytes) bind(c, name='acc2cu_update_device')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end subroutine
    subroutine acc_update_device_async(data_arg, bytes, async_arg) bind(c, name='acc2cu_update_device_async')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes, async_arg
    end subroutine
    subroutine acc_update_self(data_arg, bytes) bind(c, name='acc2cu_update_self')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end subroutine
    subroutine acc_update_self_async(data_arg, bytes, async_arg) bind(c, name='acc2cu_update_self_async')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes, async_arg
    end subroutine
    subroutine acc_pcopyin(data_arg, bytes) bind(c, name='acc2cu_copyin')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end subroutine
    subroutine acc_present_or_copyin(data_arg, bytes) bind(c, name='acc2cu_copyin')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end subroutine
    subroutine acc_pcreate(data_arg, bytes) bind(c, name='acc2cu_create')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end subroutine
    subroutine acc_present_or_create(data_arg, bytes) bind(c, name='acc2cu_create')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end subroutine
    logical function acc_is_present(data_arg, bytes) bind(c, name='acc2cu_is_present')
      type(*), dimension(..) :: data_arg
      type(*), dimension(..), optional :: bytes
    end function
    subroutine acc_memcpy_to_device(dest, src, bytes) bind(c, name='acc2cu_memcpy_to_device')
      type(*), dimension(..) :: dest, src, bytes
    end subroutine
    subroutine acc_memcpy_to_device_async(dest, src, bytes, async_arg) bind(c, name='acc2cu_memcpy_to_device_async')
      type(*), dimension(..) :: dest, src, bytes, async_arg
    end subroutine
    subroutine acc_memcpy_from_device(dest, src, bytes) bind(c, name='acc2cu_memcpy_from_device')
      type(*), dimension(..) :: dest, src, bytes
    end subroutine
    subroutine acc_memcpy_from_device_async(dest, src, bytes, async_arg) bind(c, name='acc2cu_memcpy_from_device_async')
      type(*), dimension(..) :: dest, src, bytes, async_arg
    end subroutine
    subroutine acc_memcpy_device(dest, src, bytes) bind(c, name='acc2cu_memcpy_device')
      type(*), dimension(..) :: dest, src, bytes
    end subroutine
    subroutine acc_memcpy_device_async(dest, src, bytes, async_arg) bind(c, name='acc2cu_memcpy_device_async')
      type(*), dimension(..) :: dest, src, bytes, async_arg
    end subroutine
    subroutine acc_memcpy_d2d(data_arg_dest, data_arg_src, bytes, dev_num_dest, dev_num_src, async_arg_src) bind(c, name='acc2cu_memcpy_d2d')
      type(*), dimension(..) :: data_arg_dest, data_arg_src, bytes, dev_num_dest, dev_num_src
      type(*), dimension(..), optional :: async_arg_src
    end subroutine
    subroutine acc_memcpy_d2d_async(data_arg_dest, data_arg_src, bytes, dev_num_dest, dev_num_src, async_arg_src) bind(c, name='acc2cu_memcpy_d2d')
      type(*), dimension(..) :: data_arg_dest, data_arg_src, bytes, dev_num_dest, dev_num_src
      type(*), dimension(..), optional :: async_arg_src
    end subroutine
    subroutine acc_map_data(data_arg, data_dev, bytes) bind(c, name='acc2cu_map_data')
      type(*), dimension(..) :: data_arg, data_dev, bytes
    end subroutine
    subroutine acc_unmap_data(data_arg) bind(c, name='acc2cu_unmap_data')
      type(*), dimension(..) :: data_arg
    end subroutine
    type(c_ptr) function acc_deviceptr(data_arg) bind(c, name='acc2cu_deviceptr')
      use iso_c_binding, only: c_ptr
      type(*), dimension(..) :: data_arg
    end function
    type(c_ptr) function acc_hostptr(data_dev) bind(c, name='acc2cu_hostptr')
      use iso_c_binding, only: c_ptr
      type(*), dimension(..) :: data_dev
    end function
    type(c_ptr) function acc_malloc(bytes) bind(c, name='acc2cu_malloc')
      use iso_c_binding, only: c_ptr
      type(*), dimension(..) :: bytes
    end function
    subroutine acc_free(data_dev) bind(c, name='acc2cu_free')
      type(*), dimension(..) :: data_dev
    end subroutine
    subroutine acc_attach(ptr_addr, async_arg) bind(c, name='acc2cu_attach')
      type(*), dimension(..) :: ptr_addr
      type(*), dimension(..), optional :: async_arg
    end subroutine
    subroutine acc_attach_async(ptr_addr, async_arg) bind(c, name='acc2cu_attach')
      type(*), dimension(..) :: ptr_addr
      type(*), dimension(..), optional :: async_arg
    end subroutine
    subroutine acc_detach(ptr_addr, async_arg) bind(c, name='acc2cu_attach')
      type(*), dimension(..) :: ptr_addr
      type(*), dimension(..), optional :: async_arg
    end subroutine
    subroutine acc_detach_async(ptr_addr, async_arg) bind(c, name='acc2cu_attach')
      type(*), dimension(..) :: ptr_addr
      type(*), dimension(..), optional :: async_arg
    end subroutine
    subroutine acc_detach_finalize(ptr_addr, async_arg) bind(c, name='acc2cu_attach')
      type(*), dimension(..) :: ptr_addr
      type(*), dimension(..), optional :: async_arg
    end subroutine
    subroutine acc_detach_finalize_async(ptr_addr, async_arg) bind(c, name='acc2cu_attach')
      type(*), dimension(..) :: ptr_addr
      type(*), dimension(..), optional :: async_arg
    end subroutine
  end interface
end module

! The library of the PGI Accelerator model.
module accel_lib
  use openacc
  implicit none
  interface
    subroutine acc_set_device(dev_type) bind(c, name='acc2cu_set_device_type')
      type(*), dimension(..) :: dev_type
    end subroutine
    integer function acc_get_device() bind(c, name='acc_get_device')
    end function
    subroutine acc_sync() bind(c, name='acc_sync')
    end subroutine
    integer(8) function acc_get_memory() bind(c, name='acc_get_memory')
    end function
    integer(8) function acc_get_free_memory() bind(c, name='acc_get_free_memory')
    end function
    integer(8) function acc_regions() bind(c, name='acc_regions')
    end function
    integer(8) function acc_kernels() bind(c, name='acc_kernels')
    end function
    integer(8) function acc_allocs() bind(c, name='acc_allocs')
    end function
    integer(8) function acc_frees() bind(c, name='acc_frees')
    end function
    integer(8) function acc_copyins() bind(c, name='acc_copyins')
    end function
    integer(8) function acc_copyouts() bind(c, name='acc_copyouts')
    end function
    integer(8) function acc_bytesalloc() bind(c, name='acc_bytesalloc')
    end function
    integer(8) function acc_bytesin() bind(c, name='acc_bytesin')
    end function
    integer(8) function acc_bytesout() bind(c, name='acc_bytesout')
    end function
  end interface
end module
