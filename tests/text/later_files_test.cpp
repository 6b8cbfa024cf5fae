// Files that are read after the training files, with what those settled.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "comm/mpi/mpi_comm.h"
#include "text_reading.h"

namespace coppice {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Kind = ColumnType::Kind;
using Names = std::vector<std::string>;

// What a model would know of a text whose features are all columns but the label and `dropped`.
class Trained {
 public:
  explicit Trained(const std::string& text, const CsvSpec& csv = {}, const std::string& label = "y",
                   const Names& dropped = {})
      : hints_{.label = label} {
    const TextInput input(comm_, {text}, {{.csv = csv}, hints_});
    memory_ = {input.table().text_record(), csv};
    Log log;
    const Catalog catalog = input.table().catalog(log);
    for (const CatalogColumn& column : catalog.columns()) {
      if (column.name == label || std::ranges::count(dropped, column.name) > 0) continue;
      hints_.wanted.push_back(column.name);
      (column.content == CatalogColumn::Content::text ? hints_.texts : hints_.numbers).push_back(column.name);
    }
  }

  const TextRecord& record() const { return memory_.settled; }

  Trained& without_record() {
    memory_.settled = {};
    return *this;
  }

  std::string predict(const std::string& text, const CsvSpec& told = {}) {
    return read_texts(comm_, {text}, {{.csv = told}, hints_, cut_up, 2, memory_, true});
  }

  std::string test(const std::string& text) {
    ColumnHints hints = hints_;
    hints.wanted.push_back(hints.label);
    return read_texts(comm_, {text},
                      {{.csv = memory_.stated}, hints, cut_up, 2, TextMemory{memory_.settled}});
  }

 private:
  static constexpr TextScanSizes cut_up{.least_range_bytes = 9, .piece_bytes = 1};

  Comm comm_ = world_comm();
  ColumnHints hints_;
  TextMemory memory_;
};

const CsvSpec named{.columns = {"a", "b", "y"}};
constexpr std::string_view a_then_b = "a int: 1|3\nb int: 2|4\n";
constexpr std::string_view b_then_a = "b int: 2|4\na int: 1|3\n";

TEST(LaterHeaders, WinOverRememberedColumns) {
  Trained model("1,2,0\n3,4,1\n", {.separator = ',', .header = false, .columns = named.columns});
  EXPECT_EQ(model.predict("b,a\n2,1\n4,3\n"), b_then_a);
  EXPECT_EQ(model.predict("Report\nB; A \n2;1\n4;3\n"), b_then_a);
  EXPECT_THAT(model.test("b,a,y\n2,1,0\n4,3,0\n"), StartsWith(b_then_a));
  EXPECT_THAT(model.predict("p,q,r\n2,1,0\n"),
              HasSubstr("line 1: the header 'p, q, r' lacks the model's names"));
  EXPECT_THAT(model.predict("0,1,2\n2.5,1,0\n"), HasSubstr("lacks the model's names"));
  EXPECT_EQ(model.predict("p,q\n2,1\n4,3\n", {.columns = {"b", "a"}}), b_then_a);
  EXPECT_EQ(model.without_record().predict("b,a\n2,1\n4,3\n"), b_then_a);
}

TEST(LaterHeaders, MayHaveTheNamesThatTrainingReplaced) {
  const CsvSpec by_skipping{.skip_rows = 1, .columns = named.columns};
  for (const CsvSpec& csv : {named, by_skipping}) {
    Trained model("p,q,r\n1,2,0\n3,4,1\n", csv);
    EXPECT_THAT(model.predict("p,q,r\n1,2,0\n3,4,1\n"), StartsWith(a_then_b));
    EXPECT_EQ(model.predict("q,P\n2,1\n4,3\n"), b_then_a);
    EXPECT_EQ(model.predict("b,a\n2,1\n4,3\n"), b_then_a);
    EXPECT_EQ(model.predict("1,2\n3,4\n"), a_then_b);
    EXPECT_THAT(model.test("q,p,r\n2,1,0\n4,3,0\n"), StartsWith(b_then_a));
    EXPECT_THAT(model.test("s,t,u\n1,2,0\n3,4,0\n"), StartsWith(a_then_b));
    EXPECT_THAT(model.predict("s,t,u\n1,2,0\n"), HasSubstr("data.csv.columns"));
    EXPECT_THAT(model.without_record().predict("q,p,r\n2,1,0\n"), HasSubstr("data.csv.columns"));
  }
}

TEST(LaterHeaders, MaySpellNamesInOtherWays) {
  Trained model("Größe,y\n007,0\n", {.types = {{"Größe", Kind::text}}});
  EXPECT_EQ(model.predict("GRO\u0308SSE\n007\n"), "Größe text: 007\n");
  EXPECT_EQ(Trained("a,y\n1,0\n").predict("A\n1,5\n2,5\n"), "a real: 1.5|2.5\n");
}

TEST(LaterRows, AreNotSkippedAsTitles) {
  Trained with_header("1,2\n\"odd\na,b,y\n1,2,0\n", {.skip_rows = 2});
  EXPECT_EQ(with_header.predict("a,b\n1,2\n3,4\n"), a_then_b);
  EXPECT_EQ(with_header.predict("7,8\n\"odd\na,b\n1,2\n3,4\n"), a_then_b);

  Trained headerless("Title\nOf March,,\n1,2,0\n3,4,1\n", {.skip_rows = 2, .columns = named.columns});
  for (const char* text :
       {"1,2\n3,4\n", "Title\n1,2\n3,4\n", "Title\nOf May,,\n1,2,0\n3,4,0\n", "a,b\n1,2\n3,4\n"})
    EXPECT_THAT(headerless.predict(text), StartsWith(a_then_b)) << text;
  EXPECT_EQ(headerless.predict(",\n1,2\n3,4\n"), "a int: |1|3\nb int: |2|4\n");

  Trained with_units("a,b,y\nm,kg,s\n1,2,0\n", {.skip_rows = 2, .columns = named.columns});
  EXPECT_EQ(with_units.predict("b,a\nkg,m\n2,1\n4,3\n"), b_then_a);

  Trained with_counts("2,2,2\n1,2,0\n3,4,1\n", {.skip_rows = 1, .columns = named.columns});
  EXPECT_THAT(with_counts.predict("2,2,2\n1,2,0\n"), HasSubstr("set data.csv.skip_rows"));
  EXPECT_THAT(with_counts.predict("2,2,2\n1,2,0\n3,4,1\n", {.skip_rows = 1}), StartsWith(a_then_b));
  EXPECT_THAT(with_counts.test("2,2,2\n1,2,0\n3,4,1\n"), StartsWith(a_then_b));
}

TEST(LaterRows, OfWordsAloneAreNoHeaderUnlessTrainingHadOne) {
  Trained headerless("ash,red,no\nelm,tan,yes\n", named);
  EXPECT_EQ(headerless.predict("oak,Y\nA,tan\n"), "a text: oak|A\nb text: Y|tan\n");
  EXPECT_EQ(headerless.predict("b,a\nred,ash\n"), "b text: red\na text: ash\n");
  EXPECT_EQ(headerless.predict("B,A\nB,B\nA,B\n"), "a text: B|B|A\nb text: A|B|B\n");
  EXPECT_THAT(headerless.predict("B,A,1\n"), StartsWith("a text: B\nb text: A\n"));
  EXPECT_EQ(Trained("Bern,1\n", {.columns = {"a", "y"}}).predict("New York\nLa Paz\n"),
            "a text: New York|La Paz\n");
  Trained renamed("p,q,r\nash,red,no\n", {.header = true, .columns = named.columns});
  EXPECT_THAT(renamed.predict("oak,red\nelm,tan\n"), HasSubstr("line 1: 'oak, red' may be a row"));
  EXPECT_EQ(renamed.predict("oak,red\nelm,red\n"), "a text: oak|elm\nb text: red|red\n");
}

TEST(LaterRows, WithoutAHeaderMustLeaveNoDoubtAboutTheirColumns) {
  Trained label_first("0,1,2\n1,3,4\n", {}, "column0");
  EXPECT_EQ(label_first.predict("1,2\n3,4\n"), "column1 int: 1|3\ncolumn2 int: 2|4\n");
  EXPECT_THAT(label_first.predict("9,0,1,2\n"), HasSubstr("the row has 4 cells and no header"));
  EXPECT_THAT(label_first.test("1,2\n3,4\n"), HasSubstr("data.csv.columns"));
  Trained with_id("0,1,2,7\n1,3,4,8\n", {}, "column0", {"column3"});
  EXPECT_THAT(with_id.predict("1,2,7\n"), HasSubstr("the training rows had 4 columns"));
  Trained id_last("1,2,0,7\n3,4,1,8\n", {.columns = {"a", "b", "y", "id"}}, "y", {"id"});
  EXPECT_THAT(id_last.predict("1,2,7\n3,4,8\n"), StartsWith(a_then_b));
  EXPECT_THAT(id_last.predict("1;2;0;7;\n3;4;0;8;\n"), StartsWith(a_then_b));
  EXPECT_EQ(Trained("1,5;0\n2,5;1\n", {.columns = {"a", "y"}}).predict("1,5\n2,5\n"), "a real: 1.5|2.5\n");
}

TEST(LaterRows, CountEvenIfAllTheirCellsAreEmpty) {
  Trained two("a,b,y\n1,2,0\n");
  EXPECT_EQ(two.predict("a,b\n,\n1,2\n\n\"\",\"\"\n,\n\n"), "a int: |1||\nb int: |2||\n");
  EXPECT_EQ(two.predict("a\tb\n\t\n"), "a real: \nb real: \n");
  EXPECT_EQ(Trained("1,2,0\n", named).predict(",,\n"), "a real: \nb real: \ny real: \n");
  Trained one("a,y\n1,0\n");
  EXPECT_EQ(one.predict("a\n\n1\n\"\"\n\n2\n\n\x1A"), "a int: |1|||2|\n");
  EXPECT_EQ(one.predict("a\r\r\n1\r\r\n\"\"\r\r\n2\r\r\n"), "a int: 1||2\n");
}

TEST(LaterNumbers, TakeTheMarkOfTrainingOnlyToBreakATie) {
  for (const CsvSpec& csv : {CsvSpec(), CsvSpec{.decimal = ','}}) {
    Trained german("a;b;y\n1,5;1;0\n", csv);
    EXPECT_EQ(german.predict("a;b\n1,250;1.250\n"), "a real: 1.25\nb int: 1250\n");
    EXPECT_EQ(german.predict("a;b\n0.5;1.250\n"), "a real: 0.5\nb real: 1.25\n");
    EXPECT_EQ(german.predict("a,b\n1.125,1\n"), "a real: 1.125\nb int: 1\n");
    EXPECT_THAT(german.predict("a\tb\n1.125\t1\n"), HasSubstr("set data.csv.decimal"));
  }
  Trained english("a,b,y\n1.5,1,0\n");
  EXPECT_EQ(english.predict("a,b\n\"1,250\",1\n"), "a int: 1250\nb int: 1\n");
  EXPECT_EQ(english.predict("a;b\n1.125;1\n"), "a real: 1.125\nb int: 1\n");
  EXPECT_THAT(english.predict("a;b\n1,125;1\n"), HasSubstr("set data.csv.decimal"));
  Trained versioned("a;v;y\n1.250;2.1;0\n", {.decimal = ','}, "y", {"v"});
  EXPECT_THAT(versioned.predict("a;v\n1.250;2.1\n"), StartsWith("a int: 1250\n"));
}

TEST(LaterDates, TakeTheOrderOfTrainingOnlyToBreakATie) {
  for (const CsvSpec& csv : {CsvSpec(), CsvSpec{.types = {{"[ab]", Kind::date, "%d/%m/%Y"}}}}) {
    Trained model("a,b,y\n13/01/1970,14/01/1970,0\n", csv);
    EXPECT_EQ(model.predict("a,b\n01/02/1970,01.03.1970\n"), "a date: 31\nb date: 59\n");
    EXPECT_EQ(model.predict("a,b\n1970-01-02,01/02/1970\n"), "a date: 1\nb date: 31\n");
    EXPECT_EQ(model.predict("a,b\n01/13/1970,01/02/1970\n"), "a date: 12\nb date: 1\n");
    EXPECT_THAT(model.test("a,b,y\n1970-01-02,01/02/1970,0\n"), StartsWith("a date: 1\nb date: 31\n"));
    EXPECT_THAT(model.predict("a,c\n01/02/1970,01/13/1970\n"), HasSubstr("either way round"));
  }
  EXPECT_THAT(Trained("a,y\n1970-01-13,0\n").predict("a\n01/02/1970\n"), HasSubstr("either way round"));
  Trained compact("a,y\n19700113,0\n", {.types = {{"a", Kind::date, "%Y%m%d"}}});
  EXPECT_EQ(compact.predict("a\n19700102\n"), "a date: 1\n");
  EXPECT_THAT(compact.predict("a\n43539\n"), HasSubstr("no date of the format"));
}

// Ten attributes of four values, each with one index, as in the mushroom data. Earlier values are commoner.
std::string one_hot_rows(int count, int first_index, uint32_t seed, bool lacks_first = false) {
  std::mt19937 random(seed);
  std::string text;
  for (int row = 0; row < count; ++row) {
    text += "1";
    for (int attribute = 0; attribute < 10; ++attribute) {
      const int value = attribute == 0 && lacks_first ? 1 : std::min(std::countr_zero(random()) / 3, 3);
      text += fmt::format(" {}:1", first_index + 4 * attribute + value);
    }
    text += '\n';
  }
  return text;
}

TEST(LaterLibsvm, IsRefusedIfItCountsFromElsewhere) {
  Trained from_zero(one_hot_rows(3000, 0, 1));
  Trained from_one(one_hot_rows(3000, 1, 1));
  EXPECT_EQ(from_zero.record().first_index, 0);
  EXPECT_EQ(from_one.record().first_index, 1);
  for (const int rows : {1, 5, 200}) {
    for (const bool lacks_first : {false, true}) {
      const std::string by_zero = one_hot_rows(rows, 0, rows, lacks_first);
      const std::string by_one = one_hot_rows(rows, 1, rows, lacks_first);
      EXPECT_THAT(from_zero.predict(by_zero), StartsWith("y int"));
      EXPECT_THAT(from_one.predict(by_one), StartsWith("y int"));
      EXPECT_THAT(from_zero.predict(by_one), HasSubstr("count its LIBSVM indices from 1"));
      EXPECT_THAT(from_one.predict(by_zero), HasSubstr("count its LIBSVM indices from 0"));
    }
  }
}

TEST(LaterLibsvm, ThatIsDenseShowsItsCountAtTheEnds) {
  Trained from_zero("1 0:1 1:1 2:1\n");
  EXPECT_THAT(from_zero.predict("1 1:1 2:1 3:1\n"), HasSubstr("add the entry 0:0"));
  EXPECT_THAT(from_zero.predict("1 0:0 1:1 2:1 3:1\n"), StartsWith("y int"));
  EXPECT_THAT(from_zero.predict("1 1:1 2:1\n"), StartsWith("y int"));
  Trained from_one("1 1:1 2:1 3:1\n");
  EXPECT_THAT(from_one.test("1 0:1 1:1 2:1\n"), HasSubstr("add the entry 3:0"));
  EXPECT_THAT(from_one.test("1 0:1 1:1 2:1 3:0\n"), StartsWith("y int"));
}

}  // namespace
}  // namespace coppice
