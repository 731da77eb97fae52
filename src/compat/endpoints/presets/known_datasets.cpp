#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iterator>
#include <utility>

#include "base/error.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "compat/endpoints/presets/presets.hpp"
#include "datasets/row_json.hpp"
#include "input/files.hpp"
#include "schedule/python_random.hpp"

namespace inferometer::compat::endpoints {
namespace {

using json::Value;
using Files = std::vector<std::string>;

std::string text_or(const Value& value, std::string_view fallback) {
  return value.is_set() ? value.text : std::string{fallback};
}

schedule::PythonRandom seeded_by(const Value& params) {
  return schedule::PythonRandom{static_cast<Seed>(params["seed"].integer().value_or(0))};
}

void take_sample_of(std::vector<Value>& rows, const Value& params) {
  const auto wanted = params["max_samples"].integer();
  if (!wanted || std::cmp_greater_equal(*wanted, rows.size())) return;
  std::vector<Value> chosen;
  for (const std::uint32_t row :
       seeded_by(params).sample(static_cast<std::uint32_t>(rows.size()), static_cast<std::uint32_t>(*wanted)))
    chosen.push_back(std::move(rows[row]));
  rows = std::move(chosen);
}

// One answer is published with a degree sign.
void prepare_aime_row(Value& row) {
  const std::string& answer = row["answer"].text;
  if (const auto number =
          parse_number<std::int64_t>(answer.substr(0, answer.find_first_not_of("0123456789"))))
    row.put("answer", json::text(std::to_string(*number)));
}

// The published rows have the right answer first.
void prepare_gpqa(std::vector<Value>& rows, const Value& params) {
  constexpr auto columns =
      std::to_array({"Correct Answer", "Incorrect Answer 1", "Incorrect Answer 2", "Incorrect Answer 3"});
  take_sample_of(rows, params);
  schedule::PythonRandom random = seeded_by(params);
  for (Value& row : rows) {
    if (!row[columns[0]].is_set()) continue;
    Value prepared = json::object({{"question", row["Question"]}});
    int place = 0;
    for (const std::uint32_t column : random.sample(4, 4)) {
      const std::string name = fmt::format("choice{}", ++place);
      const Value& choice = prepared.put(name, row[columns.at(column)]);
      if (!prepared["ground_truth"].is_set() && choice.text == row[columns[0]].text)
        prepared.put("ground_truth", json::text(name));
    }
    row = std::move(prepared);
  }
}

// Each release adds a file to those of the one before.
Files code_bench_files(const Value& params) {
  constexpr std::string_view before = "release_v";
  const std::string variant = text_or(params["variant"], "release_v6");
  const auto last =
      variant.starts_with(before) ? parse_number<int>(variant.substr(before.size())) : std::nullopt;
  if (!last || last < 1 || last > 99)
    throw Error{fmt::format("livecodebench has no variant \"{}\"", excerpt(variant, 40)),
                "name one such as release_v6"};
  Files files;
  for (int release = 1; release <= *last; ++release) {
    files.push_back(fmt::format("hf://datasets/livecodebench/code_generation_lite/test{}.jsonl",
                                release == 1 ? "" : std::to_string(release)));
  }
  return files;
}

// Its test cases come to gigabytes.
void prepare_code_bench_row(Value& row) {
  if (!row["question_content"].is_set()) return;
  row = json::object({{"question", row["question_content"]},
                      {"question_id", row["question_id"]},
                      {"starter_code", row["starter_code"]}});
}

std::vector<std::string> splits_of(const Value& params, std::vector<std::string> usual) {
  const Value& split = params["split"];
  if (!split.is_set()) return usual;
  if (split.is_text()) return {split.text};
  std::vector<std::string> splits(split.children.size());
  std::ranges::transform(split.children, splits.begin(), &Value::text);
  return splits;
}

std::string catalogue_cache(std::string_view name, const std::vector<std::string>& splits) {
  return fmt::format("{0}/{1}/{0}_{1}.parquet", name, fmt::to_string(fmt::join(splits, "+")));
}

Files catalogue_files(std::string repository, const Value& params, const std::vector<std::string>& splits) {
  if (params["revision"].is_set()) repository += '@' + params["revision"].text;
  Files files;
  for (const std::string& split : splits)
    std::ranges::move(input::list_hub_files({.name = repository, .split = split}), std::back_inserter(files));
  return files;
}

// Parquet's bytes are read as base64, whose start tells the format.
void prepare_catalogue_row(Value& row) {
  const auto image = std::ranges::find(row.children, "product_image", &Value::key);
  if (image == row.children.end()) return;
  Value bytes = (*image)["bytes"];
  if (bytes.text.empty()) throw workload::BadRow{R"(its "product_image" has no bytes)"};
  row.children.erase(image);
  std::string format = "JPEG";
  for (const auto& [start, name] : {std::pair{"iVBOR", "PNG"}, {"R0lGOD", "GIF"}, {"UklGR", "WEBP"}}) {
    if (bytes.text.starts_with(start)) format = name;
  }
  row.put("product_image_format", json::text(format));
  row.put("product_image_base64", std::move(bytes));
}

[[noreturn]] void refuse_unprepared(std::string_view name, std::string_view form, std::string hint) {
  throw Error{fmt::format("{} is not in dataset_cache, and is published only as {}", name, form),
              std::move(hint)};
}

Files deepseek_files(const Value& params) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets any.
  const char* named = std::getenv("LEGACY_MLPERF_DEEPSEEK_R1_DATASET");
  const char* in_checkout = "examples/07_DeepSeekR1_Example/data/deepseek_r1_eval.parquet";
  return {text_or(params["source"], named != nullptr && *named != '\0' ? named : in_checkout)};
}

constexpr std::string_view catalogue_system =
    "You label listings for an online shop. From a listing's title, description and picture, work out its "
    "category, its brand, and whether it is sold used.\n\n"
    "Pick the single most specific category that fits from the listing's candidates, and copy its whole "
    "path. "
    "A description may be wrapped in markup or scripts: use the facts in it, and pass over the code.\n\n"
    "Reply with one bare JSON object, with no code fence and no other text. It has exactly these members:\n"
    "- \"category\": a string, the chosen path\n"
    "- \"brand\": a string\n"
    "- \"is_secondhand\": true or false\n";
constexpr std::string_view catalogue_prompt =
    "Title:\n{product_title}\n\nDescription:\n{product_description}\n\n"
    "Candidate categories:\n{potential_product_categories}\n";

constexpr std::array known_datasets{
    KnownDataset{
        .name = "aime25",
        .preset = "gptoss",
        .keys = "seed max_samples",
        .prompt = "{question}\nWork through the problem, and end with the result inside \\boxed{{}}.",
        .has_own_words = true,
        .cached_file = [](const Value& /*params*/) -> std::string { return "aime25/aime25.parquet"; },
        .published_files =
            [](const Value& /*params*/) {
              return input::list_hub_files({.name = "opencompass/AIME2025", .glob = "aime2025-*.jsonl"});
            },
        .prepare_row = prepare_aime_row,
        .prepare_all = take_sample_of},
    KnownDataset{.name = "gpqa",
                 .preset = "gptoss",
                 .keys = "variant seed max_samples",
                 .prompt = "{question}\n\n(A) {choice1}\n(B) {choice2}\n(C) {choice3}\n(D) {choice4}\n\n"
                           "End with \"Answer:\" and the letter of the right option, A, B, C or D.",
                 .has_own_words = true,
                 .cached_file =
                     [](const Value& params) {
                       return fmt::format("gpqa/{0}/gpqa_{0}.parquet", text_or(params["variant"], "diamond"));
                     },
                 .published_files =
                     [](const Value& params) {
                       return input::list_hub_files(
                           {.name = "Idavidrein/gpqa",
                            .glob = fmt::format("gpqa_{}.csv", text_or(params["variant"], "diamond"))});
                     },
                 .prepare_all = prepare_gpqa},
    KnownDataset{
        .name = "livecodebench",
        .preset = "gptoss",
        .keys = "variant seed max_samples",
        .prompt =
            "Solve this programming problem in Python. Explain your approach first, without tracing "
            "the program by hand, and then give the whole solution in one ```python block.\n\n"
            "{question}\n\nBuild on this starter code, if there is any:\n```python\n{starter_code}\n```\n",
        .has_own_words = true,
        .cached_file =
            [](const Value& params) {
              return fmt::format("livecodebench/{0}/livecodebench_{0}.parquet",
                                 text_or(params["variant"], "release_v6"));
            },
        .published_files = code_bench_files,
        .prepare_row = prepare_code_bench_row,
        .prepare_all = take_sample_of},
    KnownDataset{
        .name = "cnn_dailymail",
        .preset = "llama3_8b",
        .keys = "seed max_samples",
        .prompt = "Below is a news story. Write its highlights in at most 128 tokens, and write nothing else "
                  "at all.\n\nStory:\n{article}\n\nHighlights:",
        .has_own_words = true,
        .cached_file = [](const Value& /*params*/) -> std::string {
          return "cnn_dailymail/cnn_dailymail.parquet";
        },
        .published_files =
            [](const Value& /*params*/) {
              return input::list_hub_files({"abisee/cnn_dailymail", "3.0.0", "validation"});
            },
        .prepare_all = take_sample_of},
    KnownDataset{.name = "open_orca",
                 .preset = "llama2_70b",
                 .prompt = "{question}",
                 .system = "{system_prompt}",
                 .cached_file = [](const Value& /*params*/) -> std::string {
                   return "open_orca/mlperf-inference/open_orca_gpt4_tokenized_llama.sampled_24576.jsonl";
                 },
                 .published_files = [](const Value& /*params*/) -> Files {
                   refuse_unprepared("open_orca", "a Python pickle",
                                     "run inference-endpoint once in this folder, or save MLCommons' "
                                     "sampled_24576.pkl as JSON lines with pandas, and give that as path");
                 }},
    KnownDataset{.name = "shopify_product_catalogue",
                 .preset = "q3vl",
                 .keys = "split revision",
                 .prompt = catalogue_prompt,
                 .system = catalogue_system,
                 .has_own_words = true,
                 .cached_file =
                     [](const Value& params) {
                       return catalogue_cache("shopify_product_catalogue",
                                              splits_of(params, {"train", "test"}));
                     },
                 .published_files =
                     [](const Value& params) {
                       return catalogue_files("Shopify/product-catalogue", params,
                                              splits_of(params, {"train", "test"}));
                     },
                 .prepare_row = prepare_catalogue_row},
    KnownDataset{.name = "shopify_product_catalogue_8k",
                 .preset = "q3vl",
                 .keys = "split revision",
                 .prompt = catalogue_prompt,
                 .system = catalogue_system,
                 .has_own_words = true,
                 .cached_file =
                     [](const Value& params) {
                       return catalogue_cache("shopify_product_catalogue_8k", splits_of(params, {"train"}));
                     },
                 .published_files =
                     [](const Value& params) {
                       return catalogue_files("nvidia/Shopify-product-catalogue-8k", params,
                                              splits_of(params, {"train"}));
                     },
                 .prepare_row = prepare_catalogue_row},
    KnownDataset{.name = "bfcl_v4",
                 .preset = "function_calling",
                 .keys = "categories subsets sample_pct category_sample_pct subset_floor max_samples",
                 .cached_file = [](const Value& /*params*/) -> std::string {
                   return "bfcl_v4/bfcl_v4_single_turn.parquet";
                 },
                 .published_files = [](const Value& /*params*/) -> Files {
                   refuse_unprepared("bfcl_v4", "a Python package",
                                     "run inference-endpoint once in this folder, or give its "
                                     "bfcl_v4_single_turn.parquet as path");
                 },
                 .prepare_all = select_bfcl_rows},
    KnownDataset{.name = "legacy_mlperf_deepseek_r1",
                 .keys = "source",
                 .cached_file = [](const Value& params) -> std::string {
                   return params["source"].is_set() ? ""
                                                    : "legacy_mlperf_deepseek_r1/deepseek_r1_eval.parquet";
                 },
                 .published_files = deepseek_files}};

}  // namespace

const KnownDataset* find_known_dataset(std::string_view name) {
  const auto* found = std::ranges::find(known_datasets, name, &KnownDataset::name);
  return found == known_datasets.end() ? nullptr : found;
}

}  // namespace inferometer::compat::endpoints
