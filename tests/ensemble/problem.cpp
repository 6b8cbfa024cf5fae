#include "problem.h"

#include <fmt/ranges.h>

#include <cmath>
#include <random>

#include "config/job.h"
#include "ensemble/boosting.h"
#include "ensemble/boosting_setup.h"
#include "ensemble/forest.h"
#include "ensemble/forest_setup.h"
#include "kernels/cpu/cpu_device.h"
#include "tree/row_message.h"

namespace coppice::fixtures {

Problem::Problem(const TableShape& shape, Task task, bool weighted) : table(shape), schema{.task = task} {
  if (task == Task::binary) schema.classes = {"0", "1"};
  if (task == Task::multiclass) schema.classes = {"0", "1", "2", "3", "4"};
  for (const FeatureBins& feature : table.features) {
    std::vector<float>& edges = upper_edges.emplace_back();
    for (int bin = 1; bin < feature.value_bins; ++bin) edges.push_back(static_cast<float>(bin) - 0.5F);
    edges.push_back(INFINITY);
  }
  std::mt19937_64 random(shape.seed);
  for (int32_t row = 0; row < table.rows; ++row) {
    double signal = static_cast<double>(random() % 1000) / 1000;
    for (int32_t feature = 0; feature < shape.features; feature += 1 + shape.features / 12) {
      signal += std::sin(feature + 4.0 * table.code(row, feature) / table.features[feature].codes());
    }
    const auto band = static_cast<int>(std::floor(signal + 100));
    labels.push_back(
        static_cast<float>(task == Task::regression ? signal : band % std::ssize(schema.classes)));
    if (weighted) weights.push_back(static_cast<float>(random() % 5) * 0.37F);
    trained.push_back(row % 5 == 4 ? 0 : 1);
  }
}

void Problem::add_outliers() {
  int32_t row = 0;
  for (const float size : {1e15F, -3e12F, 2e12F, 1e9F, -1e5F}) {
    if (schema.task == Task::regression) labels.at(row += 5) = size;
    if (!weights.empty()) weights.at(row += 5) = std::abs(size);
  }
}

Params params_of(ModelType type, const std::string& yaml) {
  Log log;
  const std::string job =
      fmt::format("data: {{train: t.h5}}\nmodel: {{type: {}, params: {}}}", name_of(type), yaml);
  return grid_candidates(parse_job(job, "test.yaml", {}, log)).at(0).params;
}

namespace {

WorkspacePlan plan_for(Comm& comm, const TrainingRows& rows, ModelType type,
                       const std::vector<Params>& candidates, const Schedule& schedule) {
  HistogramNeeds needs;
  for (const Params& params : candidates) {
    if (type == ModelType::forest)
      needs.include(rows.slab, forest_features(rows, params), most_forest_lanes(rows));
    if (type == ModelType::boosting) needs.include(rows.slab, boosting_features(rows.slab, params), 2);
  }
  WorkspacePlan plan{schedule.threads, schedule.trees,
                     plan_steps(needs, {false, comm.size(), schedule.threads}, schedule.pool_bytes),
                     plan_steps(needs, {}, schedule.pool_bytes)};
  plan.grows_by_thread = schedule.trees_per_thread && comm.size() == 1 && type == ModelType::forest;
  plan.has_room_for_rows_by_slot = schedule.columns;
  plan.steps.steps_in_flight = schedule.steps_in_flight;
  plan.steps.fewest_halved_nodes = 2;
  plan.steps.hand_over_rows = schedule.hand_over_rows;
  plan.steps.divides_features = schedule.divides_features && comm.size() > 1;
  plan.steps.row_bytes = message_bytes_per_row(comm, rows.slab);
  plan.steps.tree_bytes = plan.owner_steps.tree_bytes = schedule.tree_bytes;
  return plan;
}

}  // namespace

Training::Training(Comm& comm, const Problem& problem, ModelType type, const std::vector<Params>& candidates,
                   const Schedule& schedule, std::span<const std::byte> saved)
    : slab(problem.table.slab(problem.table.share(comm.rank(), comm.size()), schedule.sparse)),
      device_(make_cpu_device()),
      labels_(local_part(slab, problem.labels)),
      weights_(local_part(slab, problem.weights)),
      trained_(local_part(slab, problem.trained)),
      rows_(problem.rows(slab, labels_, weights_)) {
  if (schedule.columns) device_->prepare(slab, schedule.threads);
  const WorkspacePlan plan = plan_for(comm, rows_, type, candidates, schedule);
  workspace_.emplace(*device_, slab, comm, plan);

  std::vector<FitRequest> requests;
  for (const Params& params : candidates) {
    if (type == ModelType::boosting || requests.empty())
      requests.push_back({params, {}, trained_, {}, true, true, schedule.model_bytes, true});
    requests.back().variants.push_back(Variant::of(params));
  }
  requests[0].saved_rounds = saved;
  fits = type == ModelType::boosting ? start_boosting(*workspace_, rows_, requests)
                                     : start_forest(*workspace_, rows_, requests[0]);
}

std::vector<Trained> train(Comm& comm, const Problem& problem, ModelType type,
                           const std::vector<Params>& candidates, const Schedule& schedule) {
  const Training training(comm, problem, type, candidates, schedule);
  Fits& fits = *training.fits;
  fits.grow_to(std::ranges::max(candidates, {}, &Params::n_estimators).n_estimators);
  const size_t variants = type == ModelType::forest ? candidates.size() : 1;
  std::vector<Trained> results;
  for (size_t fit = 0; fit < candidates.size() / variants; ++fit) {
    Trained& result = results.emplace_back(Trained{fits.take_model(fit), {}, training.slab});
    for (size_t variant = 0; variant < variants; ++variant) {
      const auto margins = fits.margins(fit, variant);
      result.margins.emplace_back(margins.begin(), margins.end());
    }
  }
  return results;
}

std::string describe(const Model& model) {
  std::string text = fmt::format("intercept {}\n", model.intercept);
  for (const Tree& tree : model.trees) {
    text += fmt::format("tree for {}\n", tree.first_output);
    for (size_t i = 0; i < tree.nodes.size(); ++i) {
      const TreeNode& node = tree.nodes[i];
      if (node.is_leaf()) {
        text += fmt::format(
            "{}: {}", i,
            std::span(tree.values).subspan(static_cast<size_t>(node.left) * tree.width, tree.width));
      } else if (node.categorical) {
        std::vector<int> right;
        for (int code = 0; code < max_codes; ++code) {
          if (tree.sets[node.set].has(code)) right.push_back(code);
        }
        text += fmt::format("{}: f{} not in {}{} -> {}", i, node.feature, right,
                            node.missing_left ? " or missing" : "", node.left);
      } else {
        text += fmt::format("{}: f{} <= {}{} -> {}", i, node.feature, node.threshold,
                            node.missing_left ? " or missing" : "", node.left);
      }
      text += fmt::format(", cover {}\n", tree.cover[i]);
    }
  }
  return text;
}

std::vector<float> margins_by_walking(const Model& model, const Slab& slab) {
  std::vector<float> margins;
  for (const float intercept : model.intercept) {
    margins.insert(margins.end(), slab.rows, model.type == ModelType::boosting ? intercept : 0);
  }
  for (const Tree& tree : model.trees) {
    for (int32_t row = 0; row < slab.rows; ++row) {
      const int64_t leaf = leaf_of(tree.nodes.data(), tree.sets.data(), slab.view(), row);
      for (int64_t k = 0; k < tree.width; ++k)
        margins[(tree.first_output + k) * slab.rows + row] += tree.values[leaf * tree.width + k];
    }
  }
  return margins;
}

}  // namespace coppice::fixtures
