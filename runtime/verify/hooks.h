// What transfers and regions tell --verify.
#pragma once

#include "../data/table.h"

namespace acc2cu {

// Without --verify they do nothing.
namespace verify {
// Whether the host is going to run this thread's region too.
bool is_comparing();
void note_download(Extent host);
// Sends what the host would hold without --verify.
void correct_upload(Extent host, size_t shift, const Site &site);
void note_scalar(const char *name, void *host, const void *value, size_t bytes, DeviceCopy &copy, bool is_written);
}  // namespace verify

}  // namespace acc2cu
