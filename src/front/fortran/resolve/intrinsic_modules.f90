! What regions may need of the standard's modules, with gfortran's values on 64-bit Linux.
module iso_fortran_env
  integer, parameter :: int8 = 1, int16 = 2, int32 = 4, int64 = 8, real32 = 4, real64 = 8, real128 = 16
  integer, parameter :: input_unit = 5, output_unit = 6, error_unit = 0
end module

module iso_c_binding
  integer, parameter :: c_signed_char = 1, c_short = 2, c_int = 4, c_long = 8, c_long_long = 8
  integer, parameter :: c_int8_t = 1, c_int16_t = 2, c_int32_t = 4, c_int64_t = 8
  integer, parameter :: c_size_t = 8, c_intptr_t = 8, c_ptrdiff_t = 8, c_bool = 1, c_char = 1
  integer, parameter :: c_float = 4, c_double = 8, c_long_double = 10, c_float_complex = 4, c_double_complex = 8
end module

module ieee_arithmetic
  intrinsic ieee_is_nan, ieee_is_finite
end module
