// LambdaMART. A row's gradient needs its whole query, so ensemble/pair_gradients works it out, and hands it
// to the back end as a label, g / h, and a weight, h.
#pragma once

#include "kernels/api/objectives/links.h"

namespace coppice {

struct RankByNdcg : IdentityLink {
  static constexpr ObjectiveFacts facts{.name = "rank:ndcg",
                                        .aliases = "lambdarank",
                                        .task = "ranking",
                                        .eval_metric = "ndcg@32",
                                        .scorer = "ndcg@10",
                                        .labels = {"whole grades from 0 to 31", 0, 31, true},
                                        .fitted = Fitted::by_pairs,
                                        .intercept = Intercept::zero,
                                        .exported_section = "lambdarank_param"};

  COPPICE_SHARED static Gradient gradient(float /*prediction*/, float label, int /*output*/,
                                          LossShape /*shape*/) {
    return {label, 1.0F};
  }
};

// Every pair that is in the wrong order counts alike.
struct RankByPairs : RankByNdcg {
  static constexpr ObjectiveFacts facts = [] {
    ObjectiveFacts own = RankByNdcg::facts;
    own.exported_name = own.name = "rank:pairwise";
    own.aliases = "";
    return own;
  }();
};

}  // namespace coppice
