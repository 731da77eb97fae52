#include <fmt/core.h>

#include <algorithm>

#include "config/sections/sections.hpp"
#include "config/writer.hpp"
#include "conformance/checker.hpp"
#include "model/dialect.hpp"

namespace inferometer::config {

Setting structured_output_block() {
  return block(
             "structured_output", "Constrains replies, and checks them. Takes one of the first six keys.",
             {
                 object("schema", "A JSON Schema."),
                 text("schema_path",
                      "A file with a JSON Schema, or a folder of `.json` files to take in turn."),
                 text("schema_column", "The dataset column that holds each row's JSON Schema."),
                 text("regex", "A regular expression for the whole reply."),
                 list_of(text("choice", "The replies to choose from.")),
                 text("grammar",
                      "A grammar for the whole reply, in the server's notation: GBNF, EBNF or Lark."),
                 boolean("fresh",
                         "Gives each request's schema a title of its own, so that it is compiled anew.")
                     .defaults_to("false"),
                 choice("style", "Which fields carry the constraint. Unset: those that the server reads.",
                        words_of<ConstraintStyle>()),
                 text("backend", "Sent as `guided_decoding_backend`, which vLLM read before 0.12."),
                 number("ratio", "The share of requests that are constrained.").within(0, 1).defaults_to("1"),
             })
      .closed();
}

namespace {

using enum ConstraintStyle;

// Null, with a refusal, unless exactly one is set.
const Node* find_source(const Node& block, Findings& findings) {
  const Node* source = nullptr;
  for (const char* key : {"schema", "schema_path", "schema_column", "regex", "choice", "grammar"}) {
    if (!block[key].is_set()) continue;
    if (source) {
      findings.refuse(block[key], fmt::format("and {} cannot both be set", source->key), "keep one of them");
      return nullptr;
    }
    source = &block[key];
  }
  if (!source) {
    findings.refuse(block, "names no constraint",
                    "set one of schema, schema_path, schema_column, regex, choice or grammar");
  } else if (source->kind == Node::Kind::text && source->text.empty()) {
    findings.refuse(*source, "is empty");
    return nullptr;
  }
  return source;
}

void report_gaps(const Node& node, const ReplyConstraint& constraint, bool refuses, Findings& findings) {
  const conformance::Checker checker{constraint};
  for (const conformance::Gap& gap : checker.gaps()) {
    if (gap.is_mistake && refuses) {
      findings.refuse(node, "is malformed: " + gap.problem);
    } else {
      findings.warn(node, "leaves replies unchecked: " + gap.problem);
    }
  }
}

bool suits(ConstraintStyle style, ApiType api) {
  return style == response_format || traits_of(api).is_classic || style == traits_of(api).style;
}

void choose_style(const Node& block, const Node& source, Plan& plan, Findings& findings) {
  StructuredOutputPlan& output = *plan.api.structured_output;
  const ConstraintKind kind = kind_of(output);
  const Node& style = block["style"];
  output.style = from_name<ConstraintStyle>(style.text);
  const ConstraintStyle chosen = constraint_style(plan.api, plan.server);
  if (!suits(chosen, plan.api.type)) {
    findings.refuse(style,
                    fmt::format("is {}, which api.type {} does not take", style.text, name_of(plan.api.type)),
                    "leave it out, or use api.type: chat");
  } else if (!can_carry(chosen, kind)) {
    findings.refuse(source, fmt::format("has no field in the style {}", name_of(chosen)),
                    "use a schema, or set api.structured_output.style to one that your server reads");
  } else if (!output.backend.empty() && chosen != guided && chosen != response_format) {
    findings.refuse(block["backend"], fmt::format("has no field in the style {}", name_of(chosen)),
                    "choose the backend when starting the server");
  }
}

// These would replace a request's constraint, or compete with it.
void refuse_rivals(const Node& api, Findings& findings) {
  if (api["response_format"].is_set())
    findings.refuse(api["response_format"], "and api.structured_output cannot both be set",
                    "keep one of them");
  for (const Node* fields : {&api["extra_body"], &api["extra_body.sampling_params"]}) {
    for (const char* key :
         {"response_format", "structured_outputs", "guided_json", "guided_regex", "guided_choice",
          "guided_grammar", "json_schema", "regex", "ebnf", "grammar", "text", "output_config"}) {
      if (const Node* field = fields->find(key))
        findings.refuse(*field, "would clash with the constraint of api.structured_output", "remove it");
    }
  }
}

void read_constraints(Node& block, Plan& plan, Findings& findings) {
  const Node* source = find_source(block, findings);
  if (!source) return;
  StructuredOutputPlan& output = plan.api.structured_output.emplace();
  output.schema_path = block["schema_path"].text;
  output.schema_column = block["schema_column"].text;
  output.fresh = block["fresh"].is_true();
  output.backend = block["backend"].text;
  output.ratio = block["ratio"].number();
  if (const auto kind = from_name<ConstraintKind>(source->key)) {
    output.constraint = ReplyConstraint{*kind, source->is_scalar() ? source->text : to_json(*source)};
    report_gaps(*source, *output.constraint, true, findings);
    if (output.fresh && kind != ConstraintKind::schema)
      findings.refuse(block["fresh"], "applies only to schemas");
  }
  choose_style(block, *source, plan, findings);
}

}  // namespace

void read_structured_output(Node& root, Plan& plan, Findings& findings) {
  Node& api = root.at("api");
  Node& block = api.at("structured_output");
  if (!block.is_set() && !api["response_format"].is_set()) return;
  if (const Node& schema = api["response_format.json_schema"]; schema.is_set())
    report_gaps(schema, {ConstraintKind::schema, to_json(schema)}, false, findings);
  if (block.is_set() && !traits_of(plan.api.type).answers()) {
    findings.refuse(block, fmt::format("does not apply to {}", traits_of(plan.api.type).products));
  } else if (block.is_set()) {
    refuse_rivals(api, findings);
    read_constraints(block, plan, findings);
  }
  if (plan.server.ignore_eos && root["server.ignore_eos"].written)
    findings.notes.emplace_back(
        "server.ignore_eos is left out of constrained requests, which end when complete");
  for (const char* key : {"extra_body.ignore_eos", "extra_body.sampling_params.ignore_eos"}) {
    if (api[key].is_true())
      findings.warn(api[key], "makes replies run on past their constraint's end, so they may be invalid");
  }
}

void check_schema_column(const Node& root, const Plan& plan, Findings& findings) {
  const Node& column = root["api.structured_output.schema_column"];
  const auto has_rows = [](const DataPlan& data) { return data.type == DataType::file; };
  if (column.is_set() && !has_rows(plan.data) && std::ranges::none_of(plan.data.mix, has_rows))
    findings.refuse(column, "needs data.type file", "name the file with --dataset");
}

}  // namespace inferometer::config
