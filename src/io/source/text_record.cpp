#include "io/source/text_record.h"

#include "comm/bytes.h"

namespace coppice {

TextRecord settled_text(Comm& comm, std::span<const FoundFile> files, const FileTables& tables) {
  for (size_t index = 0; index < files.size(); ++index) {
    const FoundFile& file = files[index];
    if (file.format != FileFormat::csv && file.format != FileFormat::libsvm) continue;
    Bytes message;
    comm.agree([&] {
      Log said_already;
      if (comm.rank() == file.inspector && has_rows(tables[index]->catalog(said_already))) {
        message = pack(tables[index]->text_record());
      }
    });
    comm.broadcast(message, file.inspector);
    if (!message.empty()) return unpack<TextRecord>(message);
  }
  return {};
}

}  // namespace coppice
