// A region that calls through a pointer knows its candidates by number. Code that takes the address of a candidate
// first says which number that address has, since the region's own scope may have no name for the procedure.
#include <map>
#include <mutex>

namespace acc2cu {
namespace {

struct ProcedureNumbers {
    std::mutex mutex;
    std::map<long, long> by_address;
};

// Modules name their procedures before `main`, and regions may still run at exit.
ProcedureNumbers &procedure_numbers() {
    static auto *const numbers = new ProcedureNumbers;
    return *numbers;
}

}  // namespace
}  // namespace acc2cu

extern "C" {

void acc2cu_name_procedure(void (*address)(), long number) {
    auto &[mutex, by_address] = acc2cu::procedure_numbers();
    const std::lock_guard<std::mutex> lock(mutex);
    by_address[(long)address] = number;
}

// Zero for an address that nobody has named.
long acc2cu_procedure_number(long address) {
    auto &[mutex, by_address] = acc2cu::procedure_numbers();
    const std::lock_guard<std::mutex> lock(mutex);
    const auto found = by_address.find(address);
    return found == by_address.end() ? 0 : found->second;
}
}
