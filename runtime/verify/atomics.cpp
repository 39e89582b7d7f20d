// The instrumentation of stale.cpp also turns the host's atomic operations into calls, which must do the work.
#include <cstdint>

#define ACC2CU_FETCH(bits, operation)                                                                                  \
    uint##bits##_t __wrap___tsan_atomic##bits##_fetch_##operation(uint##bits##_t *target, uint##bits##_t value, int) { \
        return __atomic_fetch_##operation(target, value, __ATOMIC_SEQ_CST);                                            \
    }
#define ACC2CU_SWAP(bits, strength)                                                                                 \
    bool __wrap___tsan_atomic##bits##_compare_exchange_##strength(uint##bits##_t *target, uint##bits##_t *expected, \
                                                                  uint##bits##_t value, int, int) {                 \
        return __atomic_compare_exchange_n(target, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);     \
    }
// clang-format off
#define ACC2CU_ATOMICS(bits)                                                                                               \
    uint##bits##_t __wrap___tsan_atomic##bits##_load(const uint##bits##_t *target, int) {                                 \
        return __atomic_load_n(target, __ATOMIC_SEQ_CST);                                                                  \
    }                                                                                                                      \
    void __wrap___tsan_atomic##bits##_store(uint##bits##_t *target, uint##bits##_t value, int) {                          \
        __atomic_store_n(target, value, __ATOMIC_SEQ_CST);                                                                 \
    }                                                                                                                      \
    uint##bits##_t __wrap___tsan_atomic##bits##_exchange(uint##bits##_t *target, uint##bits##_t value, int) {             \
        return __atomic_exchange_n(target, value, __ATOMIC_SEQ_CST);                                                       \
    }                                                                                                                      \
    ACC2CU_FETCH(bits, add) ACC2CU_FETCH(bits, sub) ACC2CU_FETCH(bits, and) ACC2CU_FETCH(bits, or) ACC2CU_FETCH(bits, xor) \
    ACC2CU_FETCH(bits, nand) ACC2CU_SWAP(bits, strong) ACC2CU_SWAP(bits, weak)
// clang-format on

extern "C" {
ACC2CU_ATOMICS(8)
ACC2CU_ATOMICS(16)
ACC2CU_ATOMICS(32)
ACC2CU_ATOMICS(64)
void __wrap___tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __wrap___tsan_atomic_signal_fence(int) {}
}
