#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "comm/mpi/mpi_comm.h"
#include "text_reading.h"

namespace coppice {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using Kind = ColumnType::Kind;

// Even these small files are cut into ranges for all ranks and threads.
std::string read_all(const std::vector<std::string>& texts, const CsvSpec& csv = {},
                     const ColumnHints& hints = {.label = "y"}) {
  Comm comm = world_comm();
  return read_texts(comm, texts, {{.csv = csv}, hints, {.least_range_bytes = 9, .piece_bytes = 1}, 2});
}

std::string read(const std::string& text, const CsvSpec& csv = {},
                 const ColumnHints& hints = {.label = "y"}) {
  return read_all({text}, csv, hints);
}

std::string repeated(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

// Column a of a file that has these cells in it.
std::string column(const std::vector<std::string>& cells, char separator = ',', const CsvSpec& csv = {},
                   const ColumnHints& hints = {.label = "y"}) {
  std::string text = "a"s + separator + "y\n";
  for (const std::string& cell : cells) text += cell + separator + "0\n";
  const std::string spelt = read(text, csv, hints);
  return spelt.substr(0, spelt.find('\n'));
}

TEST(CsvDialect, EveryWayOfSavingGivesTheSameTable) {
  for (const char* text : {
           "a,b,y\n1.5,é,0\n-2,z,1",
           "a;b;y\r\n1,5;é;0\r\n-2;z;1\r\n\x1A",
           "a\tb\ty\r1.5\té\t0\r-2\tz\t1\r",
           "a|b|y\n1,5|é|0\r\n-2|z|1\n",
           "  a   b  y\n 1.5 \t é  0 \n-2 \"z\" 1\n",
           "a b y\n1,5 é 0\n-2 z 1\n",
           "\xEF\xBB\xBF\"a\",\"b\",\"y\"\n\"1.5\",\"é\",\"0\"\n\"-2\",\"z\",\"1\"\n\"\",\"\",\"\"\n",
           "a,b,y\n\"1,5\",é,0\n-2,z,1\n",
           "a , b , y\n 1.5 , \"é\" , 0\n-2,\tz\xC2\xA0,1 \n",
           "sep=;\na;b;y\n1.5;é;0\n-2;z;1\n",
           "\n\na,b,y\n\n1.5,é,0\n  \n-2,z,1\n,,\n\n, ,\n",
           "Export of 3 March, 2024\n\na,b,y\n1.5,é,0\n-2,z,1\n",
           "Title,,\nMade,2024-01-01,\n,,\na,b,y\n1.5,é,0\n-2,z,1\n",
           "Export, final\nBy: me, today\nAt, noon\na;b;y\n1,5;é;0\n-2;z;1\n",
           "# one\n# two, three, four\na,b,y\n1.5,é,0\n-2,z,1\n",
           "# a b y\n1.5 é 0\n-2 z 1\n",
           "# a,b,y\n1.5,é,0\n-2,z,1\n",
           "a,b,y,\n1.5,é,0,\n-2,z,1,\n",
           "a,b,y\n1.5,é,0,\n-2,z,1,\n",
           ",a,b,y,,\n,1.5,é,0,,\n,-2,z,1,,\n",
       }) {
    EXPECT_EQ(read(text), "a real: 1.5|-2\nb text: é|z\ny int: 0|1\n") << text;
  }
}

TEST(CsvDialect, RowsOfEmptyCellsCountUnlessTheyEndTheFile) {
  EXPECT_EQ(read("a,y\n,\n1,2\n" + repeated(",\n", 20) + "3,4\n" + repeated(",\n", 40)),
            fmt::format("a int: |1{0}3\ny int: |2{0}4\n", repeated("|", 21)));
  EXPECT_EQ(read("a,y\n,\n,\n"), "a real:\ny real:\n");
}

TEST(CsvDialect, QuotesComeInSeveralKinds) {
  EXPECT_EQ(
      column({R"("x, ""y""")", R"("p \"q\", r")", R"("5\"")", R"("C:\")", R"(6" nail)", R"("Iron" Mike)"}),
      R"(a text: x, "y"|p "q", r|5"|C:\|6" nail|"Iron" Mike)");
  EXPECT_EQ(read("a,y\r\n\"one\r\n\r\ntwo\",0\r\n"), "a text: one\n\ntwo\ny int: 0\n");
}

TEST(CsvDialect, LinesWithinQuotesThatLookLikeRowsAreNone) {
  const std::string inner = repeated("7,8\n", 30) + "9";
  EXPECT_EQ(read("a,y\n" + repeated('"' + inner + "\",1\n", 3)),
            fmt::format("a text: {0}|{0}|{0}\ny int: 1|1|1\n", inner));
}

TEST(CsvHeader, IsToldFromData) {
  EXPECT_EQ(read("1,x\n2,z\n"), "column0 int: 1|2\ncolumn1 text: x|z\n");
  EXPECT_EQ(read("1,5;2,5\n3,5;4,5\n"), "column0 real: 1.5|3.5\ncolumn1 real: 2.5|4.5\n");
  EXPECT_EQ(read("#N/A,1\n2,3\n"), "column0 int: |2\ncolumn1 int: 1|3\n");
  EXPECT_EQ(read("p,q\nr,s\n", {}, {.label = "column1"}), "column0 text: p|r\ncolumn1 text: q|s\n");
  EXPECT_EQ(read("2020,2021\n5,6\n", {}, {.label = "2021"}), "2020 int: 5\n2021 int: 6\n");
  EXPECT_EQ(read("2020,2021\n5,6\n", {.header = true}), "2020 int: 5\n2021 int: 6\n");
  EXPECT_EQ(read("0,1,y\n0,1,1\n"), "0 int: 0\n1 int: 1\ny int: 1\n");
  EXPECT_EQ(read("a,y\n"), "a real:\ny real:\n");
  EXPECT_EQ(read("# of rooms,y\n3,1\n"), "# of rooms int: 3\ny int: 1\n");
  EXPECT_EQ(read("#,y\n3,1\n"), "# int: 3\ny int: 1\n");
  EXPECT_EQ(read(" \n\n"), "");
  EXPECT_EQ(read("y\n1,5\n\"\"\n2,5\n"), "y real: 1.5||2.5\n");
  EXPECT_EQ(read("say \"hi\n\"1,2\n3,4\n", {.skip_rows = 2}), "column0 int: 3\ncolumn1 int: 4\n");
}

TEST(CsvHeader, DeclaredNamesServeFilesWithAndWithoutOne) {
  const CsvSpec csv{.columns = {"a", "y"}};
  EXPECT_EQ(read_all({"p,q\n1,2\n", "3,4\n", "a,y\n5,6\n"}, csv),
            "a int: 1\ny int: 2\na int: 3\ny int: 4\na int: 5\ny int: 6\n");
  EXPECT_EQ(read("y,a\n1,2\n", csv), "y int: 1\na int: 2\n");
  EXPECT_THAT(read_all({"p,q\n1,2\n", "q,p\n3,4\n"}, csv),
              HasSubstr("part1 has the header of part0 in another"));
  EXPECT_THAT(read("1,2,3\n", csv), HasSubstr("3 cells, but data.csv.columns has 2 names"));
}

TEST(CsvHeader, TheIndexOfPandasAndTheRowNamesOfRAreMarked) {
  EXPECT_EQ(read(",a,y\n0,5,6\n1,7,8\n"), "column0 (index) int: 0|1\na int: 5|7\ny int: 6|8\n");
  EXPECT_EQ(read("\"a\" \"y\"\n\"2\" 5 6\n\"1\" 7 8\n"),
            "column0 (index) int: 2|1\na int: 5|7\ny int: 6|8\n");
  EXPECT_THAT(read("a,y\n3,5,0\n1,5,1\n"), HasSubstr("line 1: the row has 2 cells, but line 2 has 3"));
  EXPECT_THAT(read("a,a,y\n1,2,3\n"),
              testing::AllOf(HasSubstr("two columns named 'a'"), HasSubstr("y int: 3")));
}

TEST(CsvFaults, NameTheirLine) {
  const std::string rows = "a,b,y\n\"x\ny\",1,2\n\n" + repeated("x,1,2\n", 200);
  EXPECT_THAT(read(rows + "x,1\nx,1,2\n"), HasSubstr("error: part0, line 205: the row 'x,1' has 2 cells"));
  EXPECT_THAT(read(rows + "x,1,2,3\n"), HasSubstr("line 205: the row 'x,1,2,3' has 4 cells"));
  EXPECT_THAT(read(rows + "(201 rows)\n"), HasSubstr("line 205: the row '(201 rows)'"));
  EXPECT_THAT(read(rows + "Total,201,402\n"), HasSubstr("line 205: the last row looks like the total"));
  EXPECT_THAT(read(rows + "Total,201,402\n", {.types = {{"a", Kind::text}}}), HasSubstr("2|402\n"));
  EXPECT_THAT(read(rows + "\"x,1,2\nx,1,2\n"), HasSubstr("line 205: the quote that opens"));
  EXPECT_THAT(read(rows + "\"x,1,2\n\"z\",1,2\n"), HasSubstr("line 205: the quote that opens"));
  EXPECT_THAT(read(rows + "x,12 kg,2\n"), HasSubstr("refused: part0, line 205: column 'b' has '12 kg'"));
  EXPECT_THAT(read("1,2\n1,2,3\n4,5,6\n"), HasSubstr("line 1: the row has 2 cells"));
  EXPECT_THAT(read("PK\x03\x04..."), HasSubstr("truncated archive"));
  EXPECT_THAT(read("\0\0\x02\x03\x04\x05\x06\x07"s), HasSubstr("is not HDF5, Parquet or text"));
}

TEST(CsvTypes, FollowFromAllCells) {
  EXPECT_EQ(column({"9007199254740993", "", "-1"}), "a int: 9007199254740993||-1");
  EXPECT_EQ(column({"18446744073709551615", "1"}), "a uint: 18446744073709551615|1");
  EXPECT_THAT(column({"123456789012345678901", "1"}), HasSubstr("too long an integer"));
  EXPECT_EQ(column({"True", "FALSE", "NA"}), "a bool: true|false|");
  EXPECT_EQ(column({"true", "0"}), "a int: 1|0");
  EXPECT_EQ(column({"1", "NaN", "null", "\"NA\"", "?", "-inf"}), "a real: 1|||||-inf");
  EXPECT_EQ(column({"x", "None", "NA", "\"NA\"", "#N/A"}), "a text: x|None||NA|");
  EXPECT_EQ(column({"x", "NA", "-"}, ',', {.missing = {{"-"}}}), "a text: x|NA|");
  EXPECT_EQ(column({"1", "2", "3+", "1", "3+", "3+"}), "a text: 1|2|3+|1|3+|3+");
  EXPECT_EQ(column({"12%", "0", "7.5 %"}), "a real: 0.12|0|0.075");
  EXPECT_THAT(column({"12%", "12"}), HasSubstr("write all or none as percentages"));
  EXPECT_THAT(column({"$1", "€1"}), HasSubstr("other units or currencies"));
  EXPECT_THAT(read("a,y\n" + repeated("1,0\n", 50000) + "2.7,0\n"), HasSubstr("1|2.7\n"));
}

TEST(CsvTypes, ManyNumbersDoNotQuietlyBecomeCategories) {
  std::vector<std::string> often_unknown;
  std::vector<std::string> with_units;
  for (int i = 0; i < 60; ++i) {
    often_unknown.push_back(i % 2 == 0 ? std::to_string(i) : "unknown");
    with_units.push_back(fmt::format("{} kg", i));
  }
  EXPECT_THAT(column(often_unknown), HasSubstr("line 3: column 'a' has 'unknown', but it holds numbers"));
  EXPECT_THAT(column(with_units), HasSubstr("a number with a unit"));
}

TEST(CsvTypes, CodesThatEndInLettersAreTextButQuantitiesAreNot) {
  const auto column_with = [](std::string_view suffix, int first) {
    std::vector<std::string> cells(60);
    for (int i = 0; i < 60; ++i) cells[i] = fmt::format("{}{}", first + i, suffix);
    return column(cells);
  };
  for (const char* suffix : {"xx", "XX", "**", "A", "ZZ"})
    EXPECT_THAT(column_with(suffix, 860), HasSubstr("a text: 860"));
  EXPECT_THAT(column_with("xx", 70), HasSubstr("a text: 70xx"));
  for (const char* suffix : {"kg", " kg", " eggs", "°C", ".5ct", "x"})
    EXPECT_THAT(column_with(suffix, 860), HasSubstr("a number with a unit")) << suffix;
  EXPECT_THAT(column_with("eggs", 70), HasSubstr("a number with a unit"));
}

TEST(CsvTypes, AMissingWordThatMayBeAClassIsRefused) {
  const ColumnHints as_label{.label = "a"};
  const auto labels = [&](const std::vector<std::string>& cells, const CsvSpec& csv = {}) {
    std::string text = "a,b\n";
    for (const std::string& cell : cells) text += cell + ",0\n";
    Comm comm = world_comm();
    return read_texts(comm, {text}, {{.label = "a", .csv = csv}, as_label, {.least_range_bytes = 3}});
  };
  const auto is_refused = testing::AllOf(HasSubstr("line 3: column 'a'"), HasSubstr("data.csv.missing"));
  EXPECT_THAT(labels({"EU", "NA", "AS"}), is_refused);
  EXPECT_THAT(labels({"EMEA", "NA", "Other"}, {.types = {{"a", Kind::text}}}), is_refused);
  EXPECT_THAT(labels({"+", "?", "-"}), is_refused);
  EXPECT_THAT(labels({"EU", "NA", "AS"}, {.missing = std::vector<std::string>()}),
              HasSubstr("a text: EU|NA|AS"));
  EXPECT_THAT(labels({"EU", "NA", "AS"}, {.missing = {{"NA"}}}), HasSubstr("a text: EU||AS"));
  EXPECT_THAT(labels({"\"EU\"", "NA", "\"AS\""}), HasSubstr("a text: EU||AS"));
  EXPECT_THAT(labels({"yes", "NA", "no"}), HasSubstr("a text: yes||no"));
  EXPECT_THAT(labels({"YES", "NA", "NO"}), HasSubstr("a text: YES||NO"));
  EXPECT_THAT(labels({"EU", "?", "AS"}), HasSubstr("a text: EU||AS"));
}

TEST(CsvTypes, ACategoryOfTheModelIsNoMissingWord) {
  const ColumnHints hints{.label = "y", .texts = {"a"}, .known_words = {{"a", "NA"}}};
  EXPECT_EQ(column({"NA", "?", ""}, ',', {}, hints), "a text: NA||");
  EXPECT_EQ(column({"\"NA\"", "NA", "EU"}, ',', {}, hints), "a text: NA||EU");
  EXPECT_EQ(column({"NA", "EU"}, ',', {.missing = {{"NA"}}}, hints), "a text: |EU");
}

TEST(CsvTypes, TimesOfDayAreNoDates) {
  EXPECT_EQ(column({"06:00", "6:00 pm"}), "a time: 0.25|0.75");
  EXPECT_EQ(column({"0600"}, ',', {.types = {{"a", Kind::date, "%H%M"}}}), "a time: 0.25");
  EXPECT_THAT(column({"2024-01-02", "06:00"}), HasSubstr("line 3: column 'a' has '06:00', but also"));
}

TEST(CsvSource, AVerbatimColumnKeepsWhatANumberWouldLose) {
  const auto copied = [](const std::string& first, const std::string& second, const CsvSpec& csv = {}) {
    Comm comm = Comm::alone();
    const TextInput input(comm, {fmt::format("a,y\n{},0\n{},0\n", first, second)}, {{.csv = csv}});
    ReadBuffers buffers;
    const Cells cells = input.table().open({.exact = {"a"}, .verbatim = {1}})->read_cells(0, {0, 2}, buffers);
    return fmt::format("{} {}|{}", cells.kind == CellKind::text ? "text" : "number", cells.spell(0),
                       cells.spell(1));
  };
  for (const char* cell : {"007", "-01", "01.5", "+4930123456", "123456789012345678901", "9007199254740993.5",
                           "0.123456789012345678901", "2024-03-01", "12 kg"}) {
    EXPECT_EQ(copied(cell, "1"), fmt::format("text {}|1", cell));
  }
  EXPECT_EQ(copied("01/02/2024", ""), "text 01/02/2024|");
  EXPECT_EQ(copied("9007199254740993", "0.5"), "text 9007199254740993|0.5");
  EXPECT_EQ(copied("NA", "EU"), "text NA|EU");
  EXPECT_EQ(copied("9007199254740993", "NA"), "number 9007199254740993|");
  EXPECT_EQ(copied("0.00012345678901234568", "1.50"), "number 0.00012345678901234567|1.5");
  EXPECT_EQ(copied("12.5", "1", {.types = {{"a", Kind::integer}}}), "number 12.5|1");
}

TEST(CsvTypes, AMarkThatCouldBeEitherNeedsEvidence) {
  EXPECT_EQ(column({"1.250", "3"}), "a real: 1.25|3");
  EXPECT_THAT(column({"1.250", "3"}, ';'), HasSubstr("set data.csv.decimal"));
  EXPECT_THAT(column({"1.250", "3"}, '\t'), HasSubstr("set data.csv.decimal"));
  EXPECT_THAT(column({"\"1,250\""}), HasSubstr("set data.csv.decimal"));
  EXPECT_EQ(column({"1.250", "3"}, ';', {.decimal = ','}), "a int: 1250|3");
  EXPECT_EQ(column({"1.250", "0.250"}, ';'), "a real: 1.25|0.25");
  EXPECT_EQ(read("a;y\n1.250;0,5\n"), "a int: 1250\ny real: 0.5\n");
  EXPECT_THAT(column({"1.5", "2,5"}, ';'), HasSubstr("use one decimal mark"));
  EXPECT_THAT(column({"1.5"}, ';', {.decimal = ','}), HasSubstr("no number with ','"));
}

TEST(CsvTypes, ADateThatCouldBeEitherNeedsEvidence) {
  EXPECT_THAT(column({"01/02/1970"}), HasSubstr("either way round; give its format in data.csv.types"));
  EXPECT_EQ(column({"01/02/1970", "13/01/1970"}), "a date: 31|12");
  EXPECT_EQ(column({"01/02/1970", "01/13/1970"}), "a date: 1|12");
  EXPECT_EQ(column({"01/02/1970"}, ',', {.types = {{"*", Kind::text}, {"a", Kind::date, "%m/%d/%Y"}}}),
            "a date: 1");
  EXPECT_THAT(column({"13/01/1970", "01/13/1970"}), HasSubstr("the same way round"));
  EXPECT_THAT(column({"1970"}, ',', {.types = {{"a", Kind::date, "%m/%Y"}}}),
              HasSubstr("no date of the format"));
}

TEST(CsvTypes, AreTheSameInAllFiles) {
  EXPECT_EQ(
      read_all({"a;b;c;y\n1;;01/02/1970;1.250\n", "", "y;c;b;a\n1,5;13/01/1970;x;2,5\n"}),
      "a real: 1\nb text: \nc date: 31\ny real: 1250\ny real: 1.5\nc date: 12\nb text: x\na real: 2.5\n");
  EXPECT_EQ(read_all({"a,y\n1.5,0\n", "a;y\n2,5;1\n"}), "a real: 1.5\ny int: 0\na real: 2.5\ny int: 1\n");
  EXPECT_THAT(read_all({"a,y\n1,0\n2,0\n", "a,y\np,0\nq,0\nr,0\n"}),
              HasSubstr("part1, line 2: column 'a' has 'p'"));
}

TEST(CsvTypes, HintsAndDeclarationsWin) {
  EXPECT_EQ(column({"01", "1.0"}, ',', {}, {.label = "y", .texts = {"a"}}), "a text: 01|1.0");
  EXPECT_THAT(column({"p", "q"}, ',', {}, {.label = "y", .numbers = {"a"}}),
              HasSubstr("numbers in training"));
  EXPECT_EQ(column({"007", "12"}), "a int: 7|12");
  EXPECT_EQ(column({"007", "12"}, ',', {}, {.for_sql = true}), "a text: 007|12");
  EXPECT_EQ(column({"2024-01-02"}, ',', {}, {.for_sql = true}), "a text: 2024-01-02");
  const CsvSpec integers{.types = {{"a", Kind::integer}}};
  EXPECT_EQ(column({"007", "12.0"}, ',', integers, {.for_sql = true}), "a int: 7|12");
  EXPECT_THAT(column({"1", "12.5"}, ',', integers), HasSubstr("line 3: column 'a' has '12.5'"));
}

TEST(CsvTypes, AStrayWordMattersOnlyToAQueryThatMayUseItsColumn) {
  const auto with_query = [](const char* query) {
    Comm comm = world_comm();
    return read_texts(comm, {"a,y\n1,0\n2,0\n3,0\nX,0\n"}, {{.sql_per_file = query}, {.for_sql = true}});
  };
  EXPECT_THAT(with_query("SELECT y * 2, count(*) FROM part"), HasSubstr("a text: 1|2|3|X"));
  for (const char* query : {"SELECT A FROM part", "SELECT\n* FROM part", "FROM part"}) {
    EXPECT_THAT(with_query(query), HasSubstr("column 'a' has 'X'")) << query;
  }
}

TEST(CsvSource, ReadsAnyRowsInAnyOrder) {
  const std::string padding(300, 'x');
  std::string text = "a,b,y\n";
  for (int row = 0; row < 40000; ++row) text += fmt::format("{},{},{}\n", row, padding, -row);
  Comm comm = Comm::alone();
  const TextInput input(comm, {text},
                        {{.csv = {.types = {{"b", Kind::text}}}}, {}, {.piece_bytes = 1 << 30}});
  const auto source = input.table().open({.features = {"y", "a"}, .exact = {"a", "y"}, .missing = {-5}});
  ReadBuffers buffers;
  for (const RowRange rows :
       {RowRange{3, 9}, {9, 2000}, {2000, 20000}, {20000, 40000}, {1999, 2001}, {7, 7}}) {
    int64_t next = rows.begin;
    source->read_features(rows, buffers, [&](const Tile& tile) {
      ASSERT_EQ(tile.rows.begin, next);
      for (const float* values = tile.values; next < tile.rows.end; ++next, values += 2) {
        ASSERT_TRUE(values[1] == next && (next == 5 ? std::isnan(values[0]) : values[0] == -next)) << next;
      }
    });
    EXPECT_EQ(next, rows.end);
    for (const int exact : {1, 0}) {
      const Cells cells = source->read_cells(exact, rows, buffers);
      ASSERT_EQ(std::ssize(cells), rows.size());
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        ASSERT_EQ(cells.integers[row - rows.begin], exact == 0 ? row : -row);
      }
    }
  }
}

TEST(Libsvm, HasEveryIndexOfAllFiles) {
  EXPECT_EQ(read_all({"# note\n-1\n+1 qid:7 1:0.5 0:nan # one\r\n", "1\t2:3\n"}),
            "y int: -1|1\nqid (index) int: |7\nf0 real: 0|\nf1 real: 0|0.5\nf2 real: 0|0\n"
            "y int: 1\nqid (index) int: \nf0 real: 0\nf1 real: 0\nf2 real: 3\n");
  EXPECT_EQ(read("0:4\n", {}, {.wanted = {"f0", "f1"}}), "f0 int: 4\nf1 int: 0\n");
}

TEST(Libsvm, FaultsNameTheirLine) {
  const std::string rows = repeated("1 1:1\n", 20);
  EXPECT_THAT(read(rows + "0 3:1 1:1 3:2\n"), HasSubstr("line 21: index 3 comes twice"));
  EXPECT_THAT(read(rows + "0 3:\n"), HasSubstr("line 21: '3:' is not index:value"));
  EXPECT_THAT(read(rows + "0 -3:1\n"), HasSubstr("line 21: '-3:1' is not index:value"));
  EXPECT_THAT(read(rows + "0 4194304:1\n"), HasSubstr("line 21: the index of '4194304:1' is past the limit"));
  EXPECT_THAT(read("1,2 1:1 2:1\n"), HasSubstr("line 1: the label '1,2' is not one number"));
}

TEST(Libsvm, TilesAreSparseUnlessZeroMeansSomething) {
  Comm comm = Comm::alone();
  const TextInput input(comm, {"1 0:5 1:0 2:7 3:9\n"}, {});
  const auto first_row = [&](const ColumnRequest& request) {
    std::string spelt;
    ReadBuffers buffers;
    input.table().open(request)->read_features({0, 1}, buffers, [&](const Tile& tile) {
      for (int64_t at = 0; at < (tile.is_sparse() ? tile.row_starts[1] : std::ssize(request.features));
           ++at) {
        if (tile.is_sparse()) spelt += fmt::format("{}:", tile.features[at]);
        spelt += tile.words.empty() ? fmt::format("{} ", tile.values[at]) : tile.words[at]->at(0);
      }
    });
    return spelt;
  };
  EXPECT_EQ(first_row({.features = {"f2", "f1", "f0"}}), "0:7 2:5 ");
  EXPECT_EQ(first_row({.features = {"f2", "f1", "f0"}, .missing = {0}}), "7 nan 5 ");
  EXPECT_EQ(first_row({.features = {"f3"}, .as_words = {1}}), "9");
}

}  // namespace
}  // namespace coppice
