// Each training row as the trees that did not draw it see it.
#pragma once

#include "ensemble/fits.h"

namespace coppice {

struct OutOfBag {
  Link link;
  std::vector<float> margins;    // [output][local row]
  std::vector<uint8_t> covered;  // the training rows that some tree left out
};

// Collective. `model` is the forest that `request` gave.
OutOfBag out_of_bag(Comm& comm, const TrainingRows& rows, const FitRequest& request, const Model& model,
                    int threads);

}  // namespace coppice
