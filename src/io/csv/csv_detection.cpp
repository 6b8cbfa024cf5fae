#include "io/csv/csv_detection.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "io/source/data_limits.h"
#include "io/text/line_fault.h"

namespace coppice {
namespace {

using Kind = SampleCell::Kind;

class LayoutFinder {
 public:
  LayoutFinder(const CsvHead& head, const CsvSpec& csv, std::span<const std::string> known_names,
               bool respells)
      : head_(head),
        csv_(csv),
        known_names_(known_names),
        known_(known_names.begin(), known_names.end()),
        respells_(respells),
        expects_no_header_(!csv.columns.empty() || std::ranges::any_of(known_names, is_made_up)) {
    known_.erase("");
  }

  CsvLayout find() const {
    const std::optional<size_t> index = csv_.header == false ? std::nullopt : find_header();
    if (!index) {
      const size_t first = head_.first_of_headerless(expects_no_header_);
      std::vector<std::string> names(head_.width());
      for (size_t column = 0; column < names.size(); ++column) names[column] = made_up_name(column);
      return head_.layout(first, false, csv_.columns.empty() ? names : told_names(first));
    }
    const CsvRow header = *as_header(*index);
    // A header that lists the job's own names knows their order best.
    if (csv_.columns.empty() || are_the_same_in_any_order(names_in(header), csv_.columns))
      return head_.layout(*index, true, names_in(header));
    CsvLayout layout = head_.layout(*index, true, told_names(*index));
    layout.header = std::make_shared<CsvHeader>(
        CsvHeader{layout.header->names, layout.header->nameless, texts_of(header)});
    return layout;
  }

 private:
  std::optional<CsvRow> as_header(size_t index) const { return head_.as_header(index, !expects_no_header_); }

  std::vector<std::string> names_in(const CsvRow& header) const {
    return respells_ ? respelt_texts_of(header, known_names_) : texts_of(header);
  }

  bool has_known_name(const CsvRow& header, size_t index) const {
    const std::vector<std::string> names = names_in(header);
    for (size_t column = 0; column < names.size(); ++column) {
      if (known_.contains(names[column]) && !head_.recurs(header, index, column)) return true;
    }
    return false;
  }

  bool looks_like_header(const CsvRow& header, size_t index) const {
    const bool has_words_over_values = head_.words_over_values(header, index) > 0;
    const bool has_values = count_of(header, Kind::value) > 0;
    if (expects_no_header_) return has_words_over_values && !has_values;
    if (has_words_over_values || has_known_name(header, index) || counts_from_zero(header)) return true;
    return !has_values && !head_.any_recurs(header, index);
  }

  std::optional<size_t> find_header() const {
    for (size_t index = 0; index < head_.searched_rows(); ++index) {
      const auto header = as_header(index);
      if (header && count_of(*header, Kind::value) == 0 && has_known_name(*header, index) &&
          !head_.is_padded_title(*header, index)) {
        return first_row_like(index);
      }
      if (head_.is_data(index)) break;
    }
    for (size_t index = 0; index < head_.searched_rows(); ++index) {
      const auto header = as_header(index);
      const bool is_title = !header || (!csv_.skip_rows && head_.is_padded_title(*header, index)) ||
                            (head_.is_comment(index) && is_over_a_header(index));
      if (!is_title && (csv_.header == true || looks_like_header(*header, index))) return index;
      const bool is_whole_row = !head_.is_comment(index) && head_.rows()[index].cells.size() == head_.width();
      if (head_.is_data(index) || (!is_title && is_whole_row)) break;
    }
    if (csv_.header != true) return std::nullopt;
    if (!as_header(0)) head_.refuse_width_of(0);
    return 0;
  }

  // Files that were joined repeat their header, and the rows between are no title.
  size_t first_row_like(size_t index) const {
    size_t first = 0;
    while (texts_of(head_.rows()[first].cells) != texts_of(head_.rows()[index].cells)) ++first;
    return first;
  }

  bool is_over_a_header(size_t index) const {
    if (index + 1 == head_.rows().size()) return false;
    const auto header = as_header(index + 1);
    return header && count_of(*header, Kind::value) == 0 && looks_like_header(*header, index + 1);
  }

  std::vector<std::string> told_names(size_t index) const {
    std::vector<std::string> names = csv_.columns;
    const size_t width = head_.width();
    if (names.size() + 1 == width && head_.is_empty_from(0, width - 1)) names.emplace_back();
    if (names.size() == width) return names;
    throw LineFault(head_.rows()[index].line,
                    fmt::format("the row has {}, but data.csv.columns has {}; name every column, or set "
                                "data.csv.separator",
                                count_text(static_cast<int64_t>(width), "cell"),
                                count_text(std::ssize(csv_.columns), "name")));
  }

  const CsvHead& head_;
  const CsvSpec& csv_;
  std::span<const std::string> known_names_;
  std::set<std::string_view> known_;
  bool respells_;
  bool expects_no_header_;
};

}  // namespace

CsvHead read_head(const TextFile& file, const CsvSpec& csv, std::span<const std::string> known_names) {
  CsvSample sample = sample_csv(file, csv, known_names);
  if (sample.width > max_feature_count + 1) {
    throw InputError("{} has {} columns, and the limit is {} features", file.name,
                     count_text(static_cast<int64_t>(sample.width)), count_text(max_feature_count));
  }
  return {std::move(sample), csv.skip_rows.has_value(), known_names};
}

CsvLayout detect_layout(const TextFile& file, const CsvSpec& csv, std::span<const std::string> known_names,
                        bool respells) {
  const CsvHead head = read_head(file, csv, known_names);
  if (head.rows().empty()) return {.header = std::make_shared<CsvHeader>()};
  return LayoutFinder(head, csv, known_names, respells).find();
}

}  // namespace coppice
