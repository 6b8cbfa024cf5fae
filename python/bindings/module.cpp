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
  module.def("depends_on_positive_class", [](std::string_view name) {
    const std::optional<Scorer> scorer = find_scorer(name);
    return scorer ? std::optional(depends_on_positive_class(*scorer)) : std::nullopt;
  });

  nb::class_<StopToken>(module, "StopToken").def(nb::init<>()).def("request", [](StopToken& token) {
    token.request();
  });
  bind_tables(module);
  bind_model(module);
  bind_search(module);
}
