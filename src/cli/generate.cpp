// coppice generate.
#include "generate/generate.h"

#include "base/error.h"
#include "cli/commands.h"
#include "cli/root_rank.h"
#include "cli/signals.h"
#include "comm/placement.h"
#include "io/source/variables.h"
#include "output/console/terminal.h"
#include "output/console/wording.h"

namespace coppice {

void execute(Comm& comm, const GenerateCommand& command, const Stopwatch& since_start) {
  Console console = make_console(comm, command.quiet, since_start);
  Log log = console.log();
  Generation generation{.rows = command.rows,
                        .features = command.features,
                        .part_rows = command.part_rows,
                        .format = command.format,
                        .years = command.years,
                        .seed = command.seed};
  comm.agree([&] {
    generation.output = expand_variables(command.output);
    if (generation.output.empty()) throw InputError("--output is empty; name a file or a folder");
  });
  const Rounds rounds{comm, find_placement(comm, command.threads, log).threads,
                      [&](double fraction) { console.progress("Generate", fraction, [] { return ""; }); },
                      &process_stop()};

  const auto generate = command.shape == "dense"          ? generate_dense
                        : command.shape == "fingerprints" ? generate_fingerprints
                                                          : generate_mortgages;
  std::string made;
  drop_output_on_stop(comm, [&] { made = generate(rounds, generation); });
  console.print(fmt::format("Wrote {} to {} ({}) in {} ({})\n", count_text(command.rows, "row"),
                            printable(command.output), made, duration_text(since_start.seconds()),
                            workers_text(comm, rounds.threads)));
}

}  // namespace coppice
