// inferometer.enforcer._native. After a change here, `./dev reference` rewrites its type stubs.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "inferometer/enforcer.hpp"
#include "python/mask_buffer.hpp"

namespace inferometer::python {
namespace {

namespace nb = nanobind;
using nb::literals::operator""_a;
using Ids = std::vector<TokenId>;
using Triple = nb::typed<nb::tuple, nb::object, nb::object, nb::object>;

bool is_anything(PyObject* /*object*/) { return true; }

// Any object, with the type that the stubs give it. Whoever reads it checks it, and says what is wrong.
class PathLike : public nb::object {
  NB_OBJECT_DEFAULT(PathLike, object, "str | os.PathLike[str]", is_anything)
};
class SchemaLike : public nb::object {
  NB_OBJECT_DEFAULT(SchemaLike, object, "str | bytes | dict[str, typing.Any] | bool | type", is_anything)
};

nb::object input(const char* reader) {
  return nb::module_::import_("inferometer.enforcer._inputs").attr(reader);
}
std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes bytes_of(std::string_view text) { return nb::bytes{text.data(), text.size()}; }

auto without_gil(auto work) {
  const nb::gil_scoped_release released;
  return work();
}

// For pickle: `__setstate__` gets the state. Unlike `__getstate__`, this serves every protocol.
Triple reduced(nb::handle type, const nb::object& state) {
  return nb::make_tuple(nb::module_::import_("copyreg").attr("__newobj__"), nb::make_tuple(type), state);
}

template <class Class>
void define_copies(nb::class_<Class>& type) {
  type.def("__copy__", [](const Class& self) { return Class{self}; })
      .def("__deepcopy__", [](const Class& self, nb::handle /*memo*/) { return Class{self}; }, "memo"_a);
}

// With the tokenizer that it came from, if any, which spells forced tokens.
struct PythonIndex {
  TokenIndex index;
  std::optional<Tokenizer> tokenizer;
  std::optional<nb::bytes> tokenizer_json;
};

PythonIndex index_from(const char* reader, nb::handle source, const std::optional<Ids>& end_tokens,
                       std::optional<std::size_t> vocabulary_size) {
  const nb::object read = input(reader)(source, end_tokens);
  const auto json = nb::cast<nb::bytes>(read[0]);
  Ids ends;
  if (!nb::try_cast(read[1], ends))
    throw Error{"the model's eos_token_id is no token id; pass end_tokens=[ID]"};
  PythonIndex made = without_gil([&, text = view_of(json)] {
    const Tokenizer tokenizer = Tokenizer::from_json(text);
    return PythonIndex{{tokenizer, ends, vocabulary_size}, tokenizer};
  });
  made.tokenizer_json = json;
  return made;
}

void define_index(nb::module_& module) {
  nb::class_<PythonIndex> type{module, "TokenIndex",
                               "A vocabulary, arranged for making masks. Build it once for each model."};
  define_copies(type);
  type.def(
          "__init__",
          [](PythonIndex* self, const std::vector<nb::bytes>& tokens, const Ids& end_tokens) {
            std::vector<std::string> texts;
            texts.reserve(tokens.size());
            for (const nb::bytes& token : tokens) texts.emplace_back(view_of(token));
            new (self) PythonIndex{without_gil([&] { return TokenIndex{std::move(texts), end_tokens}; })};
          },
          "tokens"_a, "end_tokens"_a, "From the bytes of each id. An empty token is never allowed.")
      .def_static(
          "from_file",
          [](const PathLike& path, const std::optional<Ids>& end_tokens, std::optional<std::size_t> size) {
            return index_from("from_file", path, end_tokens, size);
          },
          "path"_a, "end_tokens"_a = nb::none(), nb::kw_only(), "vocabulary_size"_a = nb::none(),
          "From a tokenizer.json or its folder.\n\n"
          "End tokens are allowed where the output may end; by default, those of the configs beside the "
          "file.\n"
          "`vocabulary_size` is the width of the model's logits, where that is not the tokenizer's size.")
      .def_static(
          "from_tokenizer",
          [](nb::handle tokenizer, const std::optional<Ids>& end_tokens, std::optional<std::size_t> size) {
            return index_from("from_tokenizer", tokenizer, end_tokens, size);
          },
          "tokenizer"_a, "end_tokens"_a = nb::none(), nb::kw_only(), "vocabulary_size"_a = nb::none(),
          "Like `from_file`, from a fast tokenizer of transformers.")
      .def_prop_ro(
          "mask_words", [](const PythonIndex& self) { return self.index.mask_words(); },
          "How many int32 a mask has.")
      .def_prop_ro("vocabulary_size", [](const PythonIndex& self) { return self.index.vocabulary_size(); })
      .def("save", [](const PythonIndex& self) { return bytes_of(self.index.save()); })
      .def_static(
          "load", [](const nb::bytes& saved) { return PythonIndex{TokenIndex::load(view_of(saved))}; },
          "saved"_a, "Unlike a pickle, what is saved has no tokenizer, which `forced_tokens` needs.")
      .def("__reduce__",
           [](const PythonIndex& self) {
             return reduced(nb::type<PythonIndex>(),
                            nb::make_tuple(bytes_of(self.index.save()), self.tokenizer_json));
           })
      .def("__setstate__",
           [](PythonIndex& self, const std::pair<nb::bytes, std::optional<nb::bytes>>& state) {
             const auto& [saved, json] = state;
             const auto tokenizer = json ? std::optional{Tokenizer::from_json(view_of(*json))} : std::nullopt;
             new (&self) PythonIndex{TokenIndex::load(view_of(saved)), tokenizer, json};
           });
}

// Defines a static method that takes `Leading`, and then the members of JsonOptions as keywords.
template <class... Leading>
void define_with_options(nb::class_<Constraint>& type, const char* name, const char* help, auto compile,
                         auto... leading_names) {
  const JsonOptions defaults;
  type.def_static(
      name,
      [compile](const Leading&... leading, std::uint32_t max_whitespace, std::uint32_t max_array_length,
                bool required_keys_first, bool open_properties, const std::string& alphabet) {
        return compile(leading..., JsonOptions{.max_whitespace = max_whitespace,
                                               .max_array_length = max_array_length,
                                               .required_keys_first = required_keys_first,
                                               .open_properties = open_properties,
                                               .alphabet = alphabet});
      },
      leading_names..., nb::kw_only(), "max_whitespace"_a = defaults.max_whitespace,
      "max_array_length"_a = defaults.max_array_length,
      "required_keys_first"_a = defaults.required_keys_first, "open_properties"_a = defaults.open_properties,
      "alphabet"_a = defaults.alphabet, help);
}

void define_constraint(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> releasing_gil;
  nb::class_<Constraint> type{module, "Constraint",
                              "Compiled, for any vocabulary. What cannot be enforced raises ValueError."};
  define_copies(type);
  const auto compile_json_schema = [](const SchemaLike& schema, const JsonOptions& options) {
    const auto json = nb::cast<nb::bytes>(input("schema_text")(schema));
    return without_gil([&, text = view_of(json)] { return Constraint::json_schema(text, options); });
  };
  define_with_options<SchemaLike>(type, "json_schema", "From JSON text, a dict or a pydantic class.",
                                  compile_json_schema, "schema"_a);
  define_with_options<>(type, "any_json", "Any JSON value.", &Constraint::any_json);
  type.def_static("regex", &Constraint::regex, "pattern"_a, "alphabet"_a = "", releasing_gil,
                  "The pattern must match the whole output.")
      .def_static("grammar", &Constraint::grammar, "text"_a, releasing_gil,
                  "GBNF or EBNF with the rule `root`, or Lark with the rule `start`.")
      .def_static(
          "choice", [](const std::vector<std::string>& choices) { return Constraint::choice(choices); },
          "choices"_a, releasing_gil)
      .def("save", [](const Constraint& self) { return bytes_of(self.save()); })
      .def_static(
          "load", [](const nb::bytes& saved) { return Constraint::load(view_of(saved)); }, "saved"_a)
      .def("__reduce__",
           [](const Constraint& self) { return reduced(nb::type<Constraint>(), bytes_of(self.save())); })
      .def("__setstate__", [](Constraint& self, const nb::bytes& saved) {
        new (&self) Constraint{Constraint::load(view_of(saved))};
      });
}

// A matcher that Python's threads may share. Nobody waits for the GIL while holding its lock.
class PythonMatcher {
 public:
  PythonMatcher(const PythonIndex& index, const Constraint& constraint, Matcher matcher)
      : index_{nb::find(index)},
        constraint_{nb::find(constraint)},
        mask_words_{index.index.mask_words()},
        matcher_{std::move(matcher)} {}
  PythonMatcher(const PythonMatcher& other)
      : index_{other.index_},
        constraint_{other.constraint_},
        mask_words_{other.mask_words_},
        matcher_{other.snapshot()} {}

  auto with(auto work) const {
    const std::scoped_lock lock{mutex_};
    return work(matcher_);
  }
  auto with_gil_released(auto work) const {
    return without_gil([&] { return with(work); });
  }
  Matcher snapshot() const {
    const std::scoped_lock lock{mutex_};
    return matcher_;
  }

  const nb::object& index() const { return index_; }
  const nb::object& constraint() const { return constraint_; }
  std::size_t mask_words() const { return mask_words_; }

 private:
  nb::object index_;
  nb::object constraint_;
  std::size_t mask_words_;
  mutable std::mutex mutex_;
  mutable Matcher matcher_;
};

void fill_one_mask(const PythonMatcher& self, nb::handle mask) {
  const MaskBuffer buffer{mask, 1, self.mask_words()};
  self.with_gil_released([&](const Matcher& matcher) { matcher.fill_mask(buffer.row(0)); });
}

void fill_many_masks(const std::vector<const PythonMatcher*>& matchers, nb::handle masks,
                     std::size_t threads) {
  // Copies, since other threads may advance or drop the originals meanwhile.
  std::vector<Matcher> copies;
  std::size_t words = 0;
  for (const PythonMatcher* matcher : matchers) {
    if (!matcher) throw nb::type_error("one of the matchers is None");
    copies.push_back(matcher->snapshot());
    words = std::max(words, matcher->mask_words());
  }
  const MaskBuffer buffer{masks, copies.size(), words};
  std::vector<const Matcher*> pointers;
  std::vector<std::span<std::uint32_t>> rows;
  for (const Matcher& copy : copies) {
    rows.push_back(buffer.row(pointers.size()));
    pointers.push_back(&copy);
  }
  without_gil([&] { Matcher::fill_masks(pointers, rows, threads); });
}

Ids forced_tokens_of(const PythonMatcher& self) {
  const auto& tokenizer = nb::cast<const PythonIndex&>(self.index()).tokenizer;
  if (!tokenizer) throw Error{"the index was made without a tokenizer; use forced_bytes"};
  return self.with_gil_released([&](const Matcher& matcher) { return matcher.forced_tokens(*tokenizer); });
}

PythonMatcher load_matcher(const PythonIndex& index, const Constraint& constraint, const nb::bytes& saved) {
  return {index, constraint, Matcher::load(index.index, constraint, view_of(saved))};
}

// A method of Matcher that takes no argument.
template <auto Method>
auto quick(const PythonMatcher& self) {
  return self.with([](const Matcher& matcher) { return (matcher.*Method)(); });
}
template <auto Method>
auto slow(const PythonMatcher& self) {
  return self.with_gil_released([](const Matcher& matcher) { return (matcher.*Method)(); });
}

void define_matcher(nb::module_& module) {
  nb::class_<PythonMatcher> type{
      module, "Matcher",
      "A position in one output.\n\n"
      "Copies take constant time and share the masks that they work out, so to serve many requests, copy an\n"
      "unused matcher."};
  define_copies(type);
  type.def(
          "__init__",
          [](PythonMatcher* self, const PythonIndex& index, const Constraint& constraint) {
            new (self) PythonMatcher{index, constraint, Matcher{index.index, constraint}};
          },
          "index"_a, "constraint"_a)
      .def("fill_mask", &fill_one_mask, "mask"_a,
           "Sets bit `id % 32` of word `id // 32` for each token that may come next, and clears the "
           "others.\n\n"
           "`mask` is a writable int32 buffer or CPU tensor, of `index.mask_words` or more.\n"
           "No bit is set if the vocabulary cannot spell what must come next.")
      .def_static("fill_masks", &fill_many_masks, "matchers"_a, "masks"_a, "threads"_a = 0,
                  "Fills a row of `masks` for each matcher; by default, on as many threads as help.")
      .def(
          "accept",
          [](const PythonMatcher& self, std::int64_t token) {
            return std::in_range<TokenId>(token) &&
                   self.with([&](Matcher& matcher) { return matcher.accept(static_cast<TokenId>(token)); });
          },
          "token"_a, nb::sig("def accept(self, token: typing.SupportsIndex) -> bool"),
          "If the token is not allowed, returns False and changes nothing.")
      .def(
          "rollback",
          [](const PythonMatcher& self, std::size_t count) {
            self.with([&](Matcher& matcher) { matcher.rollback(count); });
          },
          "count"_a, nb::sig("def rollback(self, count: typing.SupportsIndex) -> None"),
          "Takes back the last tokens that were accepted.")
      .def("may_end", &quick<&Matcher::may_end>)
      .def("has_ended", &quick<&Matcher::has_ended>, "Whether an end token was accepted.")
      .def("token_count", &quick<&Matcher::token_count>, "How many tokens were accepted.")
      .def(
          "forced_bytes",
          [](const PythonMatcher& self) { return bytes_of(slow<&Matcher::forced_bytes>(self)); },
          "What must come next. It may stop inside a character.")
      .def("forced_tokens", &forced_tokens_of, "Tokens that may be accepted next without asking the model.")
      .def(
          "may_finish",
          [](const PythonMatcher& self, const Ids& barred) {
            return self.with_gil_released([&](const Matcher& matcher) { return matcher.may_finish(barred); });
          },
          "barred"_a = nb::tuple{},
          "Whether tokens other than `barred` can complete the output. True if a short search cannot tell.")
      .def("bytes_to_finish", &slow<&Matcher::bytes_to_finish>, "The output can be completed in this many.")
      .def("shortest_finish", &slow<&Matcher::shortest_finish>,
           "Few tokens that complete the output, without an end token. None if the vocabulary has none.")
      .def("save", [](const PythonMatcher& self) { return bytes_of(slow<&Matcher::save>(self)); })
      .def_static("load", &load_matcher, "index"_a, "constraint"_a, "saved"_a,
                  "Refuses what was saved with another index or constraint.")
      .def("__reduce__",
           [](const PythonMatcher& self) {
             return reduced(nb::type<PythonMatcher>(), nb::make_tuple(self.index(), self.constraint(),
                                                                      bytes_of(slow<&Matcher::save>(self))));
           })
      .def("__setstate__", [](PythonMatcher& self, const Triple& state) {
        new (&self)
            PythonMatcher{load_matcher(nb::cast<const PythonIndex&>(state[0]),
                                       nb::cast<const Constraint&>(state[1]), nb::cast<nb::bytes>(state[2]))};
      });
}

// Only our own type: other modules' exceptions pass through the same translators.
void raise_value_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    std::string_view message = error.what();
    constexpr std::string_view severity = "error: ";
    if (message.starts_with(severity)) message.remove_prefix(severity.size());
    PyErr_Format(PyExc_ValueError, "%s", message.data());  // NOLINT(*-suspicious-stringview-data-usage)
  }
}

}  // namespace
}  // namespace inferometer::python

NB_MODULE(_native, module) {
  // An engine's threads may still hold matchers when Python exits.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(inferometer::python::raise_value_error);
  inferometer::python::define_index(module);
  inferometer::python::define_constraint(module);
  inferometer::python::define_matcher(module);
}
