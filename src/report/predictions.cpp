#include "report/predictions.h"

#include <algorithm>
#include <optional>

#include "base/atomic_file.h"
#include "report/csv.h"
#include "report/row_order.h"

namespace coppice {

PredictionColumns::PredictionColumns(const Model& model) : link_(model.link()), header_("prediction") {
  for (const std::string& name : model.schema.classes) {
    class_cells_.push_back(text_cell(name));
    header_ += ',';
    header_ += text_cell("proba_" + name);
  }
}

int64_t PredictionColumns::typical_line_bytes() const {
  constexpr int64_t cell_bytes = 24;
  return cell_bytes * (1 + link_.columns());
}

void PredictionColumns::append_prediction(std::string& line, const float* margins, int64_t stride) const {
  if (link_.task == Task::regression) {
    append_number(line, link_.single(margins[0]));
    return;
  }
  thread_local std::vector<double> probabilities;
  probabilities.resize(link_.classes);
  link_.apply(margins, stride, probabilities.data());
  line += class_cells_[link_.predicted_class(probabilities.data())];
  for (const double probability : probabilities) {
    line += ',';
    append_number(line, probability);
  }
}

void PredictionColumns::append_label(std::string& line, float label) const {
  if (link_.task == Task::regression) {
    append_number(line, label);
  } else {
    line += class_cells_.at(static_cast<size_t>(label));
  }
}

void write_test_predictions(Comm& comm, int threads, const std::filesystem::path& path, const Model& model,
                            const TestRows& rows) {
  const PredictionColumns columns(model);
  std::optional<AtomicFile> file;
  if (comm.is_root()) file.emplace(path).write("row,label," + columns.header() + "\n");

  const auto make_line = [&](int64_t position, std::string& text) {
    text += std::to_string(rows.global_rows[position]);
    text += ',';
    columns.append_label(text, rows.labels[position]);
    text += ',';
    columns.append_prediction(text, &rows.margins[position], std::ssize(rows.global_rows));
    text += '\n';
  };
  constexpr int64_t bytes_on_root = 32 << 20;
  const int64_t piece_bytes = std::min<int64_t>(1 << 20, bytes_on_root / comm.size());
  write_in_row_order(comm, threads, rows.global_rows, divide_up(piece_bytes, columns.typical_line_bytes()),
                     make_line, [&](std::string_view text) { file.value().write(text); });
  if (file) file->commit();
}

}  // namespace coppice
