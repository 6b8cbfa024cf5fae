#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <iconv.h>

#include "base/decoding.h"
#include "comm/mpi/mpi_comm.h"
#include "text_reading.h"

namespace coppice {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;

std::string encoded(std::string text, const char* encoding) {
  std::string bytes(4 * text.size() + 16, '\0');
  char* from = text.data();
  char* to = bytes.data();
  size_t left = text.size();
  size_t room = bytes.size();
  iconv_t encoder = iconv_open(encoding, "UTF-8");
  EXPECT_EQ(iconv(encoder, &from, &left, &to, &room), 0) << encoding;
  iconv(encoder, nullptr, nullptr, &to, &room);
  iconv_close(encoder);
  bytes.resize(bytes.size() - room);
  return bytes;
}

std::string decoded(const std::string& bytes, const std::optional<std::string>& told,
                    const std::optional<std::string>& remembered = {}) {
  TextReading how{{.csv = {.encoding = told}}, {.label = "y"}, {.least_range_bytes = 9, .piece_bytes = 1}, 2};
  if (remembered) how.trained = TextMemory{.stated = {.encoding = remembered}};
  how.is_for_prediction = remembered.has_value();
  Comm comm = world_comm();
  return read_texts(comm, {bytes}, how);
}

std::string table_of(std::string_view word, int rows) {
  std::string text = "y|a\n";
  for (int row = 0; row < rows; ++row) text += fmt::format("1|{}\n", word);
  text.pop_back();
  return text;
}

// In some of these a second byte is the separator, and the largest spans several reads.
TEST(Encodings, AnyThatIconvKnowsIsRead) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"CP1251", "Москва"},    {"CP932", "ポ表"},      {"SHIFT_JIS", "ポ表"}, {"GBK", "北京亅"},
      {"GB18030", "😀北"},     {"BIG5", "許會"},       {"EUC-KR", "서울"},    {"ISO-2022-JP", "東京"},
      {"ISO-2022-KR", "서울"}, {"UTF-7", "é+é"},       {"IBM037", "café"},    {"UTF-16BE", "上😀"},
      {"UTF-32LE", "上😀"},    {"CP1258", "Viêt Nha"}, {"CP1255", "שלום"}};
  for (const auto& [encoding, word] : cases) {
    for (const int rows : {3, 20000}) {
      const std::string text = table_of(word, rows);
      EXPECT_TRUE(decoded(encoded(text, encoding), encoding) == decoded(text, {})) << encoding << rows;
    }
    EXPECT_THAT(decoded(encoded(table_of(word, 1), encoding), encoding),
                HasSubstr("a text: "s + word + "\n"));
  }
}

TEST(Encodings, MayBeSpeltAsInPython) {
  for (const char* name :
       {"latin-1", "Latin_1", "ISO_8859_1", "windows_1252", "cp-1252", "latin-9", "iso8859_15"})
    EXPECT_EQ(decoded("y\n\xE9\n", name), "y text: é\n") << name;
  for (const char* name : {"utf-8-sig", "UTF8", "ascii"})
    EXPECT_EQ(decoded("y\né\n", name), "y text: é\n") << name;
  EXPECT_EQ(decoded("y\0\n\0\xE9\0"s, "utf_16le"), "y text: é\n");
  for (const char* name : {"", "-", "utf-8//IGNORE", "klingon"})
    EXPECT_EQ(iconv_name(name), std::nullopt) << name;
}

TEST(Encodings, AByteOrderMarkWins) {
  for (const char* encoding : {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"}) {
    const std::string bytes = encoded("\uFEFFa\ty\r\n€😀\t1\r\n", encoding);
    EXPECT_EQ(decoded(bytes, {}), "a text: €😀\ny int: 1\n") << encoding;
    EXPECT_EQ(decoded(bytes, "latin-1"), "a text: €😀\ny int: 1\n") << encoding;
  }
}

TEST(Encodings, WhatDoesNotDecodeIsRefusedWithItsLine) {
  const auto names = [](int line) {
    return AllOf(HasSubstr(fmt::format("line {}", line)), HasSubstr("data.csv.encoding"));
  };
  const std::string rows = table_of("x", 30000) + "\n1|";
  EXPECT_THAT(decoded(rows + "caf\xE9\n1|x\n", {}), names(30002));
  EXPECT_THAT(decoded(rows + "\x81\n1|x\n", "cp1252"), names(30002));
  EXPECT_THAT(decoded(rows + "\x83\n1|x\n", "cp932"), names(30002));
  EXPECT_THAT(decoded(encoded(rows, "UTF-16LE") + "\x00\xDC\n\0"s, "utf-16le"), names(30002));
  EXPECT_THAT(decoded(encoded("\uFEFFa,y\n1,2\n", "UTF-16LE") + "3", {}), names(3));
  EXPECT_THAT(decoded(encoded(rows, "UTF-16LE"), {}), names(1));
}

TEST(Encodings, Utf8WinsOverTheEncodingOfTraining) {
  const std::string late = table_of("x", 3000) + "\n1|é\n";
  for (const char* remembered : {"CP1252", "UTF-16LE", "IBM037"}) {
    for (const std::string& text : {late, table_of("x", 2)}) {
      EXPECT_TRUE(decoded(text, {}, remembered) == decoded(text, {})) << remembered;
      EXPECT_TRUE(decoded(encoded(text, remembered), {}, remembered) == decoded(text, {})) << remembered;
    }
  }
  EXPECT_EQ(decoded("y\n北京\n", {}, "gbk"), "y text: 北京\n");
  EXPECT_EQ(decoded(encoded("y\n女\n", "GBK"), {}, "gbk"), "y text: 女\n");  // which is valid UTF-8 too
  EXPECT_EQ(decoded(encoded("y\n東\n", "ISO-2022-JP"), {}, "iso-2022-jp"), "y text: 東\n");
}

}  // namespace
}  // namespace coppice
