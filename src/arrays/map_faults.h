// The kernel that passes a map's faults to the mailbox. Only a graph needs it: elsewhere the host
// reads them after each launch.
#pragma once

#include <rcudaenv/kernel/mailbox.h>
#include <rcudaenv/map/plan.h>

namespace rcudaenv {

struct ForwardFaults {
  const MapFaults* faults;  // null if there can be none
  const Signals* signals;   // likewise
  i64 first_row;
  int first_site;
  int endless_site;  // from 1, like a failure's
  Mailbox box;

  RCUDAENV_INLINE void operator()(i64 /*only*/) const {
    if (signals != nullptr && box.cancellation.is_requested()) return mail::note_cut_short(box);
    if (signals != nullptr && signals->endless_row != 0)
      return post({signals->endless_row - 1, endless_site, 0});
    if (faults == nullptr) return;
    if (faults->overflowed != 0) {
      box.notices->overflowed = 1;
      box.notices->has_mail = 1;
    }
    if (faults->has_failure()) post(faults->first_failure(first_row));
  }

 private:
  RCUDAENV_INLINE void post(MapFailure failure) const {
    mail::post(box, {first_site,
                     first_site + failure.site - 1,
                     {0, static_cast<u64>(failure.element)},
                     {},
                     {failure.detail, 0}});
  }
};

}  // namespace rcudaenv
