#include "base/error.h"
#include "base/stop_token.h"
#include "bindings.h"
#include "config/scorers.h"

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's
NB_MODULE(_engine, module) {
  using namespace coppice;
  nb::set_leak_warnings(false);  // a notebook holds its objects to the end
  nb::register_exception_translator([](const std::exception_ptr& failure, void* /*payload*/) {
    try {
      std::rethrow_exception(failure);
    } catch (const InputError& error) {
      PyErr_SetString(PyExc_ValueError, error.what());
    }
  });

  module.attr("version") = COPPICE_VERSION;
  std::map<std::string_view, bool> scorers;
  for (size_t index = 0; index < scorer_names().size(); ++index)
    scorers[scorer_names()[index]] = depends_on_positive_class(static_cast<Scorer>(index));
  module.attr("scorers") = scorers;

  nb::class_<StopToken>(module, "StopToken").def(nb::init<>()).def("request", [](StopToken& token) {
    token.request();
  });
  bind_tables(module);
  bind_model(module);
  bind_search(module);
}
