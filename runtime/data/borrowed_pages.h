// Lends running kernels the host's elements that a too small section has left out.
#pragma once

#include "mapping.h"
#include "page_exchange.h"

namespace acc2cu {

class Lender;

// What one run of a region borrows.
class BorrowedPages {
public:
    explicit BorrowedPages(const Site &site) : site(site) {}

    // Once the arrays are mapped. Kernels may borrow unless that would cost much time, or the host does not wait for
    // them.
    void choose_checks(Arrays arrays, const std::vector<Staging> &stagings, bool may_wait);
    PageExchange *exchange();
    // Once the kernels have ended. What they have changed goes to the host.
    void give_back(const std::vector<Staging> &stagings);

private:
    struct Borrower {
        const char *name;
        Extent mapped;
    };

    const char *name_nearest(size_t address) const;
    void give_back_page(unsigned slot, const std::vector<Staging> &stagings) const;

    const Site &site;
    std::vector<Borrower> borrowers;
    Lender *lender = nullptr;
};

// After a reset.
void forget_lenders(int device);

}  // namespace acc2cu
