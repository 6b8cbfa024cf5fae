#include "ensemble/boosting.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "ensemble/boosting_setup.h"
#include "ensemble/feature_constraints.h"
#include "ensemble/finish_tree.h"
#include "ensemble/pair_gradients.h"
#include "ensemble/residuals.h"
#include "ensemble/saved_rounds.h"
#include "tree/saved_tree.h"

namespace coppice {
namespace {

class Boosting final : public Fits {
 public:
  Boosting(Workspace& workspace, const TrainingRows& rows, std::vector<FitRequest> requests)
      : workspace_(workspace), rows_(rows) {
    fits_.reserve(requests.size());  // so that none moves
    for (FitRequest& request : requests) {
      BoostingSetup setup =
          set_up_boosting(workspace.comm(), rows, request.params, request.trained, workspace.plan().threads);
      Fit& fit = fits_.emplace_back(Fit{std::move(request), std::move(setup)});
      fit.end = fit.request.variants[0].n_estimators;
      fit.saved = SavedRounds(
          fit.request.saved_rounds, rows.slab, rows.outputs(), fit.end,
          [&fit](int64_t tree) { return fit.setup.growth_of(tree); }, workspace.plan().threads);
      if (fit.objective().facts.fitted == Fitted::by_pairs)
        fit.pairs.emplace(workspace.comm(), *rows.queries, fit.setup.weights,
                          fit.setup.objective == id_of<RankByNdcg>);
      FitSpec spec = spec_of(fit);
      const std::vector<float> margins = first_margins(rows, fit.setup.intercept);
      spec.margins = margins;
      workspace.backend().open_fit(static_cast<FitSlot>(fits_.size() - 1), spec);
    }
  }

  void grow_to(int rounds) override {
    for (; round_ < rounds; ++round_) {
      replay_round();
      std::vector<Planned> planned = plan_round();
      grow_those_rescaled(planned);
      const auto together = static_cast<size_t>(workspace_.plan().trees);
      for (size_t first = 0; first < planned.size(); first += together) {
        grow(std::span(planned).subspan(first, std::min(together, planned.size() - first)));
      }
    }
  }

  void end(size_t fit) override { fits_[fit].end = rounds(fit); }
  int rounds(size_t fit) const override { return std::min(round_, fits_[fit].end); }
  int rounds_per_stride() const override { return 1; }
  int64_t trees_grown() const override { return trees_grown_; }
  UsableRounds usable_rounds(size_t fit) const override { return fits_[fit].saved.usable(); }
  std::vector<Bytes> take_new_rounds(size_t fit) override { return std::exchange(fits_[fit].new_rounds, {}); }
  bool diverged(size_t fit) const override { return fits_[fit].diverged; }

  Link link(size_t fit) const override { return boosting_link(rows_.schema, fits_[fit].setup.objective); }

  FitSlot slot_of(size_t fit, size_t /*variant*/) const override { return static_cast<FitSlot>(fit); }

  std::span<const float> margins(size_t fit, size_t variant) override {
    return workspace_.backend().margins(slot_of(fit, variant));
  }

  Model take_model(size_t fit) override {
    return {.type = ModelType::boosting,
            .schema = rows_.schema,
            .intercept = fits_[fit].setup.intercept,
            .trees = std::move(fits_[fit].trees),
            .objective = fits_[fit].setup.objective,
            .objective_params = objective_params_of(fits_[fit].objective(), fits_[fit].request.params)};
  }

 private:
  struct Fit {
    FitRequest request;
    BoostingSetup setup;
    std::vector<Tree> trees;
    int64_t bytes = 0;  // of those
    int end = 0;        // the round at which it stops
    bool diverged = false;
    SavedRounds saved;
    std::vector<Bytes> new_rounds;
    std::optional<PairGradients> pairs;

    const Objective& objective() const { return objective_of(setup.objective); }
    bool uses_margins() const {
      return request.needs_margins || saved.usable().rounds < end ||
             objective().facts.fitted == Fitted::by_quantiles;
    }
  };

  struct Planned {
    FitSlot fit;
    GradientRule rows;
    GrowthRule growth;
  };

  FitSpec spec_of(const Fit& fit) const {
    if (fit.pairs) return {fit.setup.intercept, fit.pairs->steps(), fit.pairs->hessians()};
    return {fit.setup.intercept, rows_.labels, fit.setup.weights};
  }

  void replay_round() {
    std::vector<Tree> trees;
    std::vector<FitSlot> slots;
    for (FitSlot slot = 0; slot < std::ssize(fits_); ++slot) {
      const Fit& fit = fits_[slot];
      if (round_ >= std::min(fit.end, fit.saved.usable().rounds)) continue;
      for (int32_t output = 0; output < rows_.outputs(); ++output) {
        trees.push_back(finish(slot, fit.saved.tree(tree_number(output)), output));
        slots.push_back(slot);
      }
    }
    if (!trees.empty()) add(trees, slots);
  }

  std::vector<Planned> plan_round() {
    std::vector<FitRound> going;
    for (FitSlot slot = 0; slot < std::ssize(fits_); ++slot) {
      Fit& fit = fits_[slot];
      if (round_ < fit.saved.usable().rounds || round_ >= fit.end) continue;
      going.push_back({slot, fit.setup.objective, fit.setup.shapes[0]});
      if (!fit.pairs) continue;
      fit.pairs->update(workspace_.comm(), workspace_.plan().threads, workspace_.backend().margins(slot));
      workspace_.backend().reload_rows(slot, spec_of(fit));
    }
    if (going.empty()) return {};
    std::vector<int64_t> largest = workspace_.backend().gradient_max(going);
    workspace_.comm().max(largest);

    std::vector<Planned> planned;
    const size_t per_fit = 2 * static_cast<size_t>(rows_.outputs());
    for (size_t i = 0; i < going.size(); ++i) {
      const auto bits = std::span(largest).subspan(i * per_fit, per_fit);
      Fit& fit = fits_[going[i].fit];
      fit.diverged = std::ranges::max(bits) >= magnitude_bits(std::numeric_limits<float>::infinity());
      if (fit.diverged) fit.end = round_;
      for (size_t at = 0; at < per_fit && !fit.diverged; at += 2) {
        const auto as_float = [](int64_t magnitude) {
          return bits_as<float>(static_cast<int32_t>(magnitude));
        };
        planned.push_back(plan_tree(going[i].fit, static_cast<int32_t>(at / 2),
                                    {as_float(bits[at]), as_float(bits[at + 1])}));
      }
    }
    return planned;
  }

  // Without its scales.
  GradientRule rule_of(const Fit& fit, int32_t output) const {
    const Params& params = fit.request.params;
    const int64_t rounds_since_draw =
        (fit.setup.earlier_trees / rows_.outputs() + round_) % std::max(params.bagging_freq, 1);
    const uint64_t drawing_key =
        fit.setup.growth_of(tree_number(output) - rounds_since_draw * rows_.outputs()).key;
    const double share = params.bagging_freq == 0 ? 1 : params.subsample;
    return {.objective = fit.setup.objective,
            .output = output,
            .rounding_key = derive_key(fit.setup.growth_of(tree_number(output)).key, Purpose::rounding),
            .sample_key = derive_key(drawing_key, Purpose::row_sample),
            .sample_limit = static_cast<uint32_t>(share * std::numeric_limits<uint32_t>::max()),
            .shape = fit.setup.shapes[output]};
  }

  Planned plan_tree(FitSlot slot, int32_t output, Gradient largest) const {
    const Fit& fit = fits_[slot];
    // `largest` is of the first quantile's gradients, but none is larger than its hessian.
    if (fit.objective().facts.fitted == Fitted::by_quantiles) largest.g = largest.h;
    Planned tree{slot, rule_of(fit, output), fit.setup.growth_of(tree_number(output))};
    tree.rows.g_scale = scale_for(largest.g, fit.setup.gradient_bits);
    tree.rows.h_scale = scale_for(largest.h, fit.setup.gradient_bits);
    tree.growth.split.value_unit = 1.0 / tree.rows.g_scale;
    tree.growth.split.weight_unit = 1.0 / tree.rows.h_scale;
    return tree;
  }

  void grow(std::span<const Planned> planned) {
    std::vector<TreeSpec> specs;
    std::vector<GrowingTree> grown;
    for (const Planned& tree : planned) {
      specs.push_back({tree.fit, tree.rows, tree.growth.split});
      grown.emplace_back(tree.growth);
    }
    workspace_.grow(specs, grown);
    take(planned, grown);
  }

  // Takes them out of `planned`, where a fit's trees follow each other.
  void grow_those_rescaled(std::vector<Planned>& planned) {
    std::vector<float> predictions;
    for (const Planned& tree : planned) {
      const BoostingSetup& setup = fits_[tree.fit].setup;
      if (!setup.rescaled) continue;
      if (tree.rows.output == 0) predictions = predictions_of(tree.fit);
      const GrowingTree grown = grow_rescaled(workspace_, rows_.slab, tree.growth, *setup.rescaled,
                                              setup.unrounded_rows(rows_, tree.rows, predictions));
      take({&tree, 1}, {&grown, 1});
    }
    std::erase_if(planned, [&](const Planned& tree) { return fits_[tree.fit].setup.rescaled.has_value(); });
  }

  std::vector<float> predictions_of(FitSlot slot) {
    const std::span<const float> margins = workspace_.backend().margins(slot);
    std::vector<float> predictions(margins.size());
    for (int32_t row = 0; row < rows_.slab.rows; ++row)
      predict_row(fits_[slot].setup.objective, rows_.outputs(), rows_.slab.rows, &margins[row],
                  &predictions[row]);
    return predictions;
  }

  void take(std::span<const Planned> planned, std::span<const GrowingTree> grown) {
    std::vector<Tree> trees;
    std::vector<FitSlot> slots;
    for (size_t i = 0; i < planned.size(); ++i) {
      Fit& fit = fits_[planned[i].fit];
      trees.push_back(finish(planned[i].fit, grown[i], planned[i].rows.output));
      slots.push_back(planned[i].fit);
      if (fit.request.saves_rounds) fit.new_rounds.push_back(save_tree(grown[i], rows_.slab));
    }
    add(trees, slots);
    trees_grown_ += std::ssize(planned);
  }

  int64_t tree_number(int32_t output) const { return int64_t{round_} * rows_.outputs() + output; }

  Tree finish(FitSlot slot, const GrowingTree& grown, int32_t output) {
    const Objective& objective = fits_[slot].objective();
    Tree tree =
        finish_tree(grown, rows_,
                    {output, fits_[slot].request.params.learning_rate, {}, objective.link == LinkKind::log});
    if (objective.facts.fitted == Fitted::by_quantiles) refit_leaves(slot, tree);
    return tree;
  }

  // A tree whose leaves hold their own numbers, added to a spare slot, tells each row's leaf.
  void refit_leaves(FitSlot slot, Tree& tree) {
    const Fit& fit = fits_[slot];
    Backend& backend = workspace_.backend();
    const auto spare = static_cast<FitSlot>(fits_.size());
    std::iota(tree.values.begin(), tree.values.end(), 0.0F);
    TreeView numbered = view_of(tree, spare);
    numbered.first_output = 0;
    backend.open_fit(spare, {{0}, rows_.labels});
    backend.add_trees({&numbered, 1});

    const size_t rows = rows_.slab.rows;
    const Residuals residuals{workspace_.comm(), rows_, fit.setup.weights,
                              backend.margins(slot).subspan(tree.first_output * rows, rows)};
    const GradientRule rule = rule_of(fit, tree.first_output);
    tree.values = residuals.quantiles(rule.shape.value, backend.margins(spare),
                                      static_cast<int32_t>(tree.values.size()), rule);
    for (float& value : tree.values)
      value = std::isnan(value) ? 0 : static_cast<float>(fit.request.params.learning_rate * value);
    const auto& constraints = fit.setup.growth.constraints;
    if (constraints && !constraints->directions.empty()) make_monotone(tree, constraints->directions);
  }

  void add(std::span<Tree> trees, std::span<const FitSlot> slots) {
    std::vector<TreeView> views;
    for (size_t i = 0; i < trees.size(); ++i) {
      if (fits_[slots[i]].uses_margins()) views.push_back(view_of(trees[i], slots[i]));
    }
    if (!views.empty()) workspace_.backend().add_trees(views);
    for (size_t i = 0; i < trees.size(); ++i) {
      if (Fit& fit = fits_[slots[i]]; fit.request.keeps_trees) keep(fit, std::move(trees[i]));
    }
  }

  void keep(Fit& fit, Tree tree) const {
    fit.bytes += bytes_of(tree);
    if (fit.request.model_bytes > 0 && fit.bytes > fit.request.model_bytes) {
      throw InputError(
          "the model outgrew the {} of memory that is left for it on each rank, in round {}; lower "
          "n_estimators or max_depth, or raise run.memory_limit if there is more",
          bytes_text(fit.request.model_bytes), round_ + 1);
    }
    fit.trees.push_back(std::move(tree));
  }

  Workspace& workspace_;
  const TrainingRows& rows_;
  std::vector<Fit> fits_;
  int round_ = 0;
  int64_t trees_grown_ = 0;
};

}  // namespace

std::unique_ptr<Fits> start_boosting(Workspace& workspace, const TrainingRows& rows,
                                     std::vector<FitRequest> requests) {
  return std::make_unique<Boosting>(workspace, rows, std::move(requests));
}

}  // namespace coppice
