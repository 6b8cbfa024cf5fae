// Fits that advance together. The search scores them on the way, because a fit's first k rounds are the
// fit of k rounds.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/serialize.h"
#include "config/params.h"
#include "ensemble/training_rows.h"
#include "model/model.h"
#include "tree/workspace.h"

namespace coppice {

// A model that a fit yields. Those of one forest differ in where its trees are cut; boosting has one.
struct Variant {
  int n_estimators = 0;
  int max_depth = 0;
  Amount min_samples_split;

  static Variant of(const Params& params) {
    return {params.n_estimators, params.max_depth, params.min_samples_split};
  }
};

// The spans outlive the fit.
struct FitRequest {
  Params params;
  std::vector<Variant> variants;     // these override `params`
  std::span<const uint8_t> trained;  // the rows to learn from
  std::span<const uint8_t> tracked;  // the rows whose margins will be read; empty: all
  bool keeps_trees = false;          // of the first variant
  bool needs_margins = true;
  // The room for a variant's trees; zero: no limit. A forest is refused as soon as it looks like taking more.
  int64_t model_bytes = 0;
  bool saves_rounds = false;  // for `take_new_rounds`; ranks may differ in it
  // What `take_new_rounds` gave for an earlier fit of these rows and parameters, joined in order, and the
  // same on every rank. That fit may have had another n_estimators and, if it was a forest, other variants.
  std::span<const std::byte> saved_rounds;
};

// The start of FitRequest::saved_rounds that a fit takes in place of growing. It ends at the fit's last
// round, or before the first that is damaged, of another version, or too shallow for one of the variants.
struct UsableRounds {
  int rounds = 0;
  size_t bytes = 0;  // new rounds belong after these
};

// Every call that is not const is collective, but for `take_new_rounds`.
class Fits {
 public:
  Fits() = default;
  Fits(const Fits&) = delete;
  Fits& operator=(const Fits&) = delete;
  virtual ~Fits() = default;

  // Takes each fit to `rounds`, or to its own end if that comes first. A round that was saved is replayed
  // when its turn comes, so a resumed fit passes through the same margins as one that grows from the start.
  virtual void grow_to(int rounds) = 0;
  virtual void end(size_t fit) = 0;           // it goes no further, and keeps what it has
  virtual int rounds(size_t fit) const = 0;   // in its margins, replayed ones included
  virtual int rounds_per_stride() const = 0;  // so many rounds at once use the workspace in full
  virtual int64_t trees_grown() const = 0;    // without replayed ones

  virtual UsableRounds usable_rounds(size_t fit) const = 0;
  // With `saves_rounds`: the trees grown since the last call, which the fit holds until then. The bytes do
  // not depend on ranks, threads or device, and resume on any.
  virtual std::vector<Bytes> take_new_rounds(size_t fit) = 0;

  // A fit whose gradients have left the range of float32 stops, and has no scores.
  virtual bool diverged(size_t fit) const = 0;
  virtual Link link(size_t fit) const = 0;
  virtual std::span<const float> margins(size_t fit, size_t variant) = 0;  // [output][local row]

  virtual FitSlot slot_of(size_t fit, size_t variant) const = 0;  // of those margins in the back end

  // With `keeps_trees`. The threshold and the job are left for the caller.
  virtual Model take_model(size_t fit) = 0;
};

}  // namespace coppice
