#include "ensemble/forest.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "ensemble/forest_setup.h"
#include "ensemble/saved_rounds.h"
#include "kernels/api/parallel.h"
#include "tree/saved_tree.h"

namespace coppice {
namespace {

constexpr int trees_per_thread = 8;  // in a stride, so that little time is lost at its end

class Forest final : public Fits {
 public:
  Forest(Workspace& workspace, const TrainingRows& rows, FitRequest request)
      : workspace_(workspace),
        rows_(rows),
        request_(std::move(request)),
        setup_(set_up_forest(workspace.comm(), rows, request_)),
        variants_(static_cast<FitSlot>(request_.variants.size())),
        tracks_rows_(request_.tracked.empty() || std::ranges::count(request_.tracked, 1) > 0),
        bytes_(variants_) {
    // Slot v holds variant v's margins, and those after them what trees are grown from.
    for (FitSlot slot = 0; slot < variants_; ++slot) {
      workspace.backend().open_fit(
          slot, {.initial_margins = std::vector<float>(rows.outputs()), .tracked = request_.tracked});
      end_ = std::max(end_, request_.variants[slot].n_estimators);
    }
    saved_ = SavedRounds(
        request_.saved_rounds, rows.slab, 1, end_,
        [this](int64_t tree) { return growth_of(static_cast<int>(tree)); }, workspace.plan().threads);
    const FitSpec source{.labels = rows.labels, .weights = setup_.weights};
    for (int thread = 0; thread < workspace.plan().growers(); ++thread)
      workspace.grower(thread).backend().open_fit(variants_, source);
  }

  void grow_to(int rounds) override {
    for (rounds = std::min(rounds, end_); grown_ < rounds;) {
      const int to_replay = saved_.usable().rounds - grown_;
      const int count = std::min({rounds - grown_, rounds_per_stride(), to_replay > 0 ? to_replay : end_});
      std::vector<Tree> trees(static_cast<size_t>(count) * variants_);  // [tree][variant]
      if (to_replay > 0) {
        replay_stride(count, trees);
      } else {
        grow_stride(count, trees);
      }
      add(trees);
      grown_ += count;
      check_size();
    }
  }

  void end(size_t /*fit*/) override { end_ = grown_; }
  int rounds(size_t /*fit*/) const override { return grown_; }

  // The first stride is short, so that a forest that is too large is found out before it takes much memory.
  int rounds_per_stride() const override {
    const WorkspacePlan& plan = workspace_.plan();
    if (!plan.grows_by_thread) return plan.trees;
    if (grown_ == 0) return plan.threads;
    int64_t bytes_per_tree = 1;
    for (const int64_t bytes : bytes_) bytes_per_tree += bytes / grown_;
    const int64_t room = plan.of_grower().steps.tree_bytes / bytes_per_tree;
    return plan.threads * static_cast<int>(std::clamp<int64_t>(room, 1, trees_per_thread));
  }

  int64_t trees_grown() const override { return std::max(0, grown_ - saved_.usable().rounds); }
  UsableRounds usable_rounds(size_t /*fit*/) const override { return saved_.usable(); }
  std::vector<Bytes> take_new_rounds(size_t /*fit*/) override { return std::exchange(new_rounds_, {}); }
  bool diverged(size_t /*fit*/) const override { return false; }

  Link link(size_t /*fit*/) const override {
    return {.type = ModelType::forest,
            .task = rows_.schema.task,
            .classes = rows_.classes(),
            .positive_class = rows_.schema.positive_class,
            .trees = static_cast<double>(grown_),
            .centre = setup_.draws.centre};
  }

  FitSlot slot_of(size_t /*fit*/, size_t variant) const override { return static_cast<FitSlot>(variant); }

  std::span<const float> margins(size_t fit, size_t variant) override {
    return workspace_.backend().margins(slot_of(fit, variant));
  }

  Model take_model(size_t /*fit*/) override {
    return {.type = ModelType::forest,
            .schema = rows_.schema,
            .intercept = std::vector<float>(rows_.outputs(), static_cast<float>(setup_.draws.centre)),
            .trees = std::move(kept_)};
  }

 private:
  bool uses(FitSlot variant, int tree) const { return tree < request_.variants[variant].n_estimators; }

  // Deep enough for every variant that has the tree.
  GrowthRule growth_of(int tree) const {
    GrowthRule growth = setup_.growth;
    growth.key = setup_.tree_key(tree);
    growth.min_split_rows = std::numeric_limits<int64_t>::max();
    bool unlimited = false;
    for (FitSlot variant = 0; variant < variants_; ++variant) {
      if (!uses(variant, tree)) continue;
      const TreeLimits limits = setup_.limits[variant];
      unlimited = unlimited || limits.max_depth == 0;
      growth.max_depth = unlimited ? 0 : std::max(growth.max_depth, limits.max_depth);
      growth.min_split_rows = std::min(growth.min_split_rows, limits.min_split_rows);
    }
    return growth;
  }

  void replay_stride(int count, std::span<Tree> trees) const {
    parallel_for(workspace_.plan().threads, count, [&](int64_t i, int) {
      const int number = grown_ + static_cast<int>(i);
      const GrowingTree tree = saved_.tree(number);
      for (FitSlot variant = 0; variant < variants_; ++variant)
        trees[i * variants_ + variant] = cut(tree, number, variant);
    });
  }

  void grow_stride(int count, std::span<Tree> trees) {
    std::vector<Bytes> saved(count);
    if (!workspace_.plan().grows_by_thread) {
      grow(workspace_, grown_, trees, saved);
    } else {
      parallel_for(workspace_.plan().threads, count, [&](int64_t i, int worker) {
        grow(workspace_.grower(worker), grown_ + static_cast<int>(i), trees.subspan(i * variants_, variants_),
             std::span(saved).subspan(i, 1));
      });
    }
    if (request_.saves_rounds) std::ranges::move(saved, std::back_inserter(new_rounds_));
  }

  void grow(Workspace& workspace, int first, std::span<Tree> trees, std::span<Bytes> saved) const {
    const auto count = static_cast<int>(saved.size());
    std::vector<TreeSpec> specs;
    std::vector<GrowingTree> grown;
    std::vector<std::vector<float>> own_weights(count);
    for (int i = 0; i < count; ++i) {
      ForestRule draws = setup_.draws_of(first + i);
      GrowthRule growth = growth_of(first + i);
      FitSlot source = variants_;
      if (setup_.balances_each_tree) {
        own_weights[i] = balance_draws(workspace.comm(), rows_, setup_, draws, growth);
        source += i;
        workspace.backend().open_fit(source, {.labels = rows_.labels, .weights = own_weights[i]});
      }
      if (setup_.rescaled) {
        const std::vector<float>& weights = setup_.balances_each_tree ? own_weights[i] : setup_.weights;
        grown.push_back(grow_rescaled(workspace, rows_.slab, growth, *setup_.rescaled,
                                      setup_.unrounded_rows(rows_, draws, weights)));
        continue;
      }
      specs.push_back({source, draws, growth.split});
      grown.emplace_back(growth);
    }
    if (!specs.empty()) workspace.grow(specs, grown);
    parallel_for(workspace.plan().threads, std::ssize(trees), [&](int64_t at, int) {
      const auto i = static_cast<int>(at / variants_);
      const auto variant = static_cast<FitSlot>(at % variants_);
      trees[at] = cut(grown[i], first + i, variant);
      if (variant == 0 && request_.saves_rounds) saved[i] = save_tree(grown[i], rows_.slab);
    });
  }

  // It has no nodes if the variant has fewer trees.
  Tree cut(const GrowingTree& tree, int number, FitSlot variant) const {
    if (!uses(variant, number)) return {};
    Tree finished = finish_tree(tree, rows_, setup_.leaves, setup_.limits[variant]);
    if (request_.keeps_trees) finished.values.shrink_to_fit();
    return finished;
  }

  // The views from `first` on are the variants of one tree.
  void note_cuts(std::span<TreeView> views, int64_t first) const {
    const auto largest = std::ranges::max_element(views.subspan(first), {},
                                                  [](const TreeView& view) { return view.nodes.size(); });
    for (TreeView& view : views.subspan(first)) {
      if (view.fit != largest->fit && setup_.limits[view.fit].is_within(setup_.limits[largest->fit]))
        view.cut_from = static_cast<int32_t>(&*largest - views.data());
    }
  }

  void add(std::span<Tree> trees) {
    std::vector<TreeView> views;
    for (size_t first = 0; first < trees.size(); first += variants_) {
      const auto first_view = std::ssize(views);
      for (FitSlot variant = 0; variant < variants_; ++variant) {
        const Tree& tree = trees[first + variant];
        if (tree.nodes.empty()) continue;
        views.push_back(view_of(tree, variant));
        bytes_[variant] += bytes_of(tree);
      }
      note_cuts(views, first_view);
    }
    if (tracks_rows_) workspace_.backend().add_trees(views);
    for (size_t at = 0; at < trees.size() && request_.keeps_trees; at += variants_) {
      if (trees[at].nodes.empty()) continue;
      kept_.push_back(std::move(trees[at]));
    }
  }

  void check_size() const {
    for (FitSlot slot = 0; slot < variants_ && request_.model_bytes > 0; ++slot) {
      const Variant& variant = request_.variants[slot];
      const int64_t per_tree = bytes_[slot] / std::min(grown_, variant.n_estimators);
      if (per_tree * variant.n_estimators <= request_.model_bytes) continue;
      throw InputError(
          "a forest with n_estimators {} and max_depth {} would outgrow the memory limit: its trees take "
          "about {} "
          "each, and there is room for {} of them on a rank. Lower n_estimators or max_depth, raise "
          "min_samples_leaf, or raise run.memory_limit if there is more",
          variant.n_estimators, variant.max_depth == 0 ? "null" : std::to_string(variant.max_depth),
          bytes_text(per_tree), request_.model_bytes / per_tree);
    }
  }

  Workspace& workspace_;
  const TrainingRows& rows_;
  FitRequest request_;
  ForestSetup setup_;
  FitSlot variants_;
  bool tracks_rows_;
  std::vector<int64_t> bytes_;  // of each variant's trees so far
  int end_ = 0;
  int grown_ = 0;  // replayed trees included
  SavedRounds saved_;
  std::vector<Bytes> new_rounds_;
  std::vector<Tree> kept_;
};

}  // namespace

std::unique_ptr<Fits> start_forest(Workspace& workspace, const TrainingRows& rows, FitRequest request) {
  return std::make_unique<Forest>(workspace, rows, std::move(request));
}

}  // namespace coppice
