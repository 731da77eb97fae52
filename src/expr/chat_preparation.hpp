#pragma once

#include "expr/jinja/syntax.hpp"

#include <cstdint>

// What vLLM and transformers make of a chat request before its template sees it. The order of keys is theirs
// too, since templates print whole objects. What has the wrong type is a Fault.
namespace inferometer::expr {

// How a template is given a message's content: as one string, or as a list of typed parts.
enum class ContentForm : std::uint8_t { text, parts };

// `parts` if vLLM would find a loop over some message's content. Its search goes by names alone and misses
// some loops, and so must this one.
ContentForm content_form_of(const jinja::Template& program);

struct TemplateNeeds {
  ContentForm content = ContentForm::text;
  bool knows_developer = false;  // The role.
};

// Leaves media out: how many tokens they take is the server's business.
jinja::Value prepared_messages(const jinja::Value& messages, TemplateNeeds needs);

// None for no tools.
jinja::Value prepared_tools(const jinja::Value& tools);

}  // namespace inferometer::expr
