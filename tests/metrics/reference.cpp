#include "reference.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <set>

#include "kernels/api/random.h"

namespace coppice {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();

struct Row {
  double label;
  double weight;
  std::vector<double> results;
  int prediction;

  double own_probability() const { return results[static_cast<int>(label)]; }
  double error() const { return std::abs(label - results[0]); }
};

using Rows = std::vector<Row>;
using RowFunction = std::function<double(const Row&)>;

Rows rows_of(const Table& table, const Link& link) {
  Rows rows;
  for (size_t i = 0; i < table.labels.size(); ++i) {
    if (table.selected[i] == 0) continue;
    std::vector<double> results(link.columns());
    link.apply(&table.margins[i], std::ssize(table.labels), results.data());
    const int prediction = link.task == Task::regression ? 0 : link.predicted_class(results.data());
    rows.push_back({table.labels[i], table.weights.empty() ? 1 : table.weights[i], results, prediction});
  }
  return rows;
}

double total(const Rows& rows, const RowFunction& term) {
  long double sum = 0;
  for (const Row& row : rows) sum += row.weight > 0 ? row.weight * term(row) : 0;
  return static_cast<double>(sum);
}

double mean(const Rows& rows, const RowFunction& term) {
  return total(rows, term) / total(rows, [](const Row&) { return 1; });
}

// The chance that a positive row outranks a negative one.
double roc_auc(const Rows& rows, int column, int positive) {
  const double wins = total(rows, [&](const Row& high) {
    if (high.label != positive) return 0.0;
    return total(rows, [&](const Row& low) {
      if (low.label == positive || low.results[column] > high.results[column]) return 0.0;
      return low.results[column] == high.results[column] ? 0.5 : 1.0;
    });
  });
  return wins / total(rows, [&](const Row& row) { return row.label == positive; }) /
         total(rows, [&](const Row& row) { return row.label != positive; });
}

// The mean, over positive rows, of the precision at that row's score. Interpolated, the rows tied with it
// come in little by little.
double mean_precision(const Rows& rows, int column, int positive, bool interpolated) {
  const double sum = total(rows, [&](const Row& own) {
    if (own.label != positive || own.weight == 0) return 0.0;
    const auto weight = [&](bool tied, bool only_positive) {
      return total(rows, [&](const Row& row) {
        const bool counts =
            tied ? row.results[column] == own.results[column] : row.results[column] > own.results[column];
        return counts && (!only_positive || row.label == positive);
      });
    };
    const double hits = weight(false, true);
    const double above = weight(false, false);
    const double tied_hits = weight(true, true);
    const double tied = weight(true, false);
    if (!interpolated) return (hits + tied_hits) / (above + tied);
    constexpr int steps = 4000;
    double integral = 0;
    for (int step = 0; step < steps; ++step) {
      const double root = (step + 0.5) / steps;  // steps are finer at the start, where precision moves most
      integral += (hits + root * root * tied_hits) / (above + root * root * tied) * 2 * root / steps;
    }
    return integral;
  });
  return sum / total(rows, [&](const Row& row) { return row.label == positive; });
}

double support(const Rows& rows, int k) {
  return total(rows, [&](const Row& row) { return row.label == k; });
}

double precision(const Rows& rows, int k) {
  const double hits = total(rows, [&](const Row& row) { return row.label == k && row.prediction == k; });
  return hits > 0 ? hits / total(rows, [&](const Row& row) { return row.prediction == k; }) : 0;
}

double recall(const Rows& rows, int k) {
  const double hits = total(rows, [&](const Row& row) { return row.label == k && row.prediction == k; });
  return hits > 0 ? hits / support(rows, k) : 0;
}

double f1(const Rows& rows, int k) {
  return recall(rows, k) > 0 ? 2 / (1 / precision(rows, k) + 1 / recall(rows, k)) : 0;
}

using ClassFunction = std::function<double(const Rows&, int)>;

// Over the classes among the labels and predictions.
double average(const Rows& rows, const ClassFunction& value, const ClassFunction& share) {
  std::set<int> classes;
  for (const Row& row : rows) classes.insert({static_cast<int>(row.label), row.prediction});
  double sum = 0;
  double shares = 0;
  for (const int k : classes) {
    sum += value(rows, k) * share(rows, k);
    shares += share(rows, k);
  }
  return sum / shares;
}

// The correlation of the one-hot labels and predictions.
double matthews(const Rows& rows, int classes) {
  double both = 0;
  double labels = 0;
  double predictions = 0;
  for (int k = 0; k < classes; ++k) {
    const double label_share = mean(rows, [&](const Row& row) { return row.label == k; });
    const double predicted_share = mean(rows, [&](const Row& row) { return row.prediction == k; });
    both += mean(rows, [&](const Row& row) { return row.label == k && row.prediction == k; }) -
            label_share * predicted_share;
    labels += label_share * (1 - label_share);
    predictions += predicted_share * (1 - predicted_share);
  }
  return labels * predictions > 0 ? both / std::sqrt(labels * predictions) : 0;
}

double brier(const Row& row) {
  if (row.results.size() == 2) return std::pow(1 - row.own_probability(), 2);
  double sum = 1 - 2 * row.own_probability();
  for (const double probability : row.results) sum += probability * probability;
  return sum;
}

double class_score(const Rows& rows, const Link& link, Scorer scorer) {
  const auto equally = [](const Rows&, int) { return 1; };
  const std::string name = name_of(scorer);
  ClassFunction value = f1;
  if (name.starts_with("precision")) value = precision;
  if (name.starts_with("recall")) value = recall;
  if (name.ends_with("_macro")) return average(rows, value, equally);
  if (name.ends_with("_weighted")) return average(rows, value, support);
  return value(rows, link.positive_class);
}

double tweedie_deviance(const Row& row, double power) {
  const double y = row.label;
  const double mean = row.results[0];
  if (power == 1) return 2 * (y * std::log(y / mean) - y + mean);
  if (power == 2) return 2 * (std::log(mean / y) + y / mean - 1);
  return 2 * (std::pow(y, 2 - power) / ((1 - power) * (2 - power)) -
              y * std::pow(mean, 1 - power) / (1 - power) + std::pow(mean, 2 - power) / (2 - power));
}

double pinball(const Row& row) {
  const double alpha = loss_params.quantile_alpha[0];
  return std::max(alpha * (row.label - row.results[0]), (1 - alpha) * (row.results[0] - row.label));
}

// Rows that tie for the last places share them.
double top_score(const Rows& rows, int positive, Scorer scorer) {
  const auto count = [&](const RowFunction& holds) {
    return static_cast<double>(
        std::ranges::count_if(rows, [&](const Row& row) { return row.weight > 0 && holds(row) != 0; }));
  };
  const auto taken = [&](const Row& own) {
    const double above = count([&](const Row& row) { return row.results[positive] > own.results[positive]; });
    const double tied = count([&](const Row& row) { return row.results[positive] == own.results[positive]; });
    return std::clamp((cutoff_of(scorer).number - above) / tied, 0.0, 1.0);
  };
  const double hits = total(rows, [&](const Row& row) { return row.label == positive ? taken(row) : 0; });
  return hits / (kind_of(scorer) == Scorer::precision_at ? total(rows, taken) : support(rows, positive));
}

int ranked_column(const Link& link) { return link.task == Task::binary ? link.positive_class : 0; }
int positive_label(const Link& link) { return link.task == Task::binary ? link.positive_class : 1; }

}  // namespace

Table Table::share(const Comm& comm) const {
  const auto mine = [&](size_t row) {
    const auto owner = static_cast<int>(mix64(row / 3) % comm.size());
    return comm.rank() == (comm.size() > 2 && owner == 1 ? 0 : owner);
  };
  const auto own = [&](const auto& all) {
    std::decay_t<decltype(all)> part;
    for (size_t i = 0; i < all.size(); ++i) {
      if (mine(i % labels.size())) part.push_back(all[i]);
    }
    return part;
  };
  return {link, own(margins), own(labels), own(weights), own(selected)};
}

double reference_score(const Table& table, Scorer scorer) {
  const Link& link = table.link;
  const Rows rows = rows_of(table, link);
  const auto squared_error = [&] {
    return mean(rows, [](const Row& row) { return row.error() * row.error(); });
  };
  const auto deviance = [&](double power) {
    return mean(rows, [&](const Row& row) { return tweedie_deviance(row, power); });
  };
  switch (kind_of(scorer)) {
    case Scorer::neg_mean_poisson_deviance:
      return -deviance(1);
    case Scorer::neg_mean_gamma_deviance:
      return -deviance(2);
    case Scorer::neg_mean_tweedie_deviance:
      return -deviance(loss_params.tweedie_variance_power);
    case Scorer::neg_mean_pinball_loss:
      return -mean(rows, pinball);
    case Scorer::precision_at:
    case Scorer::recall_at:
      return top_score(rows, link.positive_class, scorer);
    case Scorer::neg_log_loss:
      return mean(rows, [](const Row& row) {
        return std::log(std::clamp(row.own_probability(), epsilon, 1 - epsilon));
      });
    case Scorer::roc_auc:
      return roc_auc(rows, ranked_column(link), positive_label(link));
    case Scorer::roc_auc_ovr: {
      if (link.task == Task::binary) return roc_auc(rows, link.positive_class, link.positive_class);
      double sum = 0;
      for (int k = 0; k < link.classes; ++k) sum += roc_auc(rows, k, k);
      return sum / link.classes;
    }
    case Scorer::average_precision:
      return mean_precision(rows, ranked_column(link), positive_label(link), false);
    case Scorer::neg_brier_score:
      return -mean(rows, brier);
    case Scorer::accuracy:
      return mean(rows, [](const Row& row) { return row.label == row.prediction; });
    case Scorer::balanced_accuracy:
      return average(rows, recall, [](const Rows& all, int k) { return support(all, k) > 0; });
    case Scorer::matthews_corrcoef:
      return matthews(rows, link.classes);
    case Scorer::r2: {
      const double centre = mean(rows, [](const Row& row) { return row.label; });
      return 1 -
             squared_error() / mean(rows, [&](const Row& row) { return std::pow(row.label - centre, 2); });
    }
    case Scorer::neg_mean_squared_error:
      return -squared_error();
    case Scorer::neg_root_mean_squared_error:
      return -std::sqrt(squared_error());
    case Scorer::neg_mean_absolute_error:
      return -mean(rows, &Row::error);
    case Scorer::neg_mean_absolute_percentage_error:
      return -mean(rows, [](const Row& row) { return row.error() / std::max(std::abs(row.label), epsilon); });
    default:
      return class_score(rows, link, scorer);
  }
}

double reference_metric(const Table& table, EvalMetric metric) {
  Link link = table.link;
  link.threshold = 0.5;
  const Rows rows = rows_of(table, link);
  const double power = cutoff_of(metric).number;
  switch (kind_of(metric)) {
    case EvalMetric::poisson_nloglik:
      return mean(rows, [](const Row& row) {
        return std::lgamma(row.label + 1) + row.results[0] - row.label * std::log(row.results[0]);
      });
    case EvalMetric::gamma_deviance:
      return -reference_score(table, Scorer::neg_mean_gamma_deviance);
    case EvalMetric::tweedie_nloglik:
      return mean(rows, [&](const Row& row) {
        return std::pow(row.results[0], 2 - power) / (2 - power) -
               row.label * std::pow(row.results[0], 1 - power) / (1 - power);
      });
    case EvalMetric::mphe:
      return mean(rows, [slope = loss_params.huber_slope](const Row& row) {
        return slope * slope * (std::hypot(1, row.error() / slope) - 1);
      });
    case EvalMetric::quantile:
      return mean(rows, pinball);
    case EvalMetric::logloss:
    case EvalMetric::mlogloss:
      return -mean(rows, [](const Row& row) { return std::log(std::max(row.own_probability(), 1e-16)); });
    case EvalMetric::error:
    case EvalMetric::merror:
      return mean(rows, [](const Row& row) { return row.label != row.prediction; });
    case EvalMetric::auc:
      return reference_score(table, Scorer::roc_auc);
    case EvalMetric::aucpr:
      return mean_precision(rows, ranked_column(link), positive_label(link), true);
    case EvalMetric::rmse:
      return -reference_score(table, Scorer::neg_root_mean_squared_error);
    case EvalMetric::mae:
      return mean(rows, &Row::error);
    default:
      return mean(rows, [](const Row& row) { return row.error() / std::abs(row.label); });
  }
}

}  // namespace coppice
