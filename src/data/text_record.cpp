#include "data/text_record.h"

#include "comm/bytes.h"
#include "data/table_parts.h"

namespace coppice {
namespace {

Bytes packed(const TextRecord& record) {
  ByteWriter writer;
  writer.put(record.decimal_mark);
  writer.put(record.first_index);
  writer.put(record.separator);
  writer.put(record.index_count);
  writer.put_all(record.index_shares);
  writer.put(record.renamed_header.size());
  for (const std::string& name : record.renamed_header) writer.put_text(name);
  writer.put(record.date_orders.size());
  for (const auto& [column, order] : record.date_orders) {
    writer.put_text(column);
    writer.put(order);
  }
  for (const std::string& column : record.headerless_columns) writer.put_text(column);
  return writer.take();
}

TextRecord unpacked(ByteReader reader) {
  TextRecord record;
  record.decimal_mark = reader.get<std::optional<char>>();
  record.first_index = reader.get<std::optional<int>>();
  record.separator = reader.get<std::optional<char>>();
  record.index_count = reader.get<int64_t>();
  record.index_shares = reader.get_all<double>();
  record.renamed_header.resize(reader.get<size_t>());
  for (std::string& name : record.renamed_header) name = reader.get_text();
  for (auto columns = reader.get<size_t>(); columns > 0; --columns) {
    DateOrder& order = record.date_orders[reader.get_text()];
    order = reader.get<DateOrder>();
  }
  while (!reader.done()) record.headerless_columns.push_back(reader.get_text());
  return record;
}

}  // namespace

TextRecord settled_text(Comm& comm, std::span<const FoundFile> files, const FileTables& tables) {
  for (size_t index = 0; index < files.size(); ++index) {
    const FoundFile& file = files[index];
    if (file.format != FileFormat::csv && file.format != FileFormat::libsvm) continue;
    Bytes message;
    comm.agree([&] {
      Log said_already;
      if (comm.rank() == file.inspector && has_rows(tables[index]->catalog(said_already))) {
        message = packed(tables[index]->text_record());
      }
    });
    comm.broadcast(message, file.inspector);
    if (!message.empty()) return unpacked(ByteReader(message));
  }
  return {};
}

}  // namespace coppice
