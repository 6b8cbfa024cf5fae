// Invented loans, spelt as in Fannie Mae's single-family files.
#pragma once

#include <cstdint>
#include <string>

namespace coppice {

struct Loan {
  uint64_t key = 0;
  int64_t id = 0;
  int quarter = 0;  // in which it was bought: four times the year, plus 0 to 3
  int reports = 0;  // its rows in the performance file
};

int drawn_reports(uint64_t loan_key);

void add_acquisition_line(const Loan& loan, std::string& text);
void add_performance_lines(const Loan& loan, std::string& text);
std::string seller_names_text();

}  // namespace coppice
