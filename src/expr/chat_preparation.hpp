#pragma once

#include "expr/content_form.hpp"
#include "expr/jinja/value.hpp"

// What vLLM and transformers make of a chat request before its template sees it. The order of keys is theirs
// too, since templates print whole objects. What has the wrong type is a Fault.
namespace inferometer::expr {

struct TemplateNeeds {
  ContentForm content = ContentForm::text;
  bool knows_developer = false;  // The role.
};

// Leaves media out: how many tokens they take is the server's business.
jinja::Value prepared_messages(const jinja::Value& messages, TemplateNeeds needs);

// None for no tools.
jinja::Value prepared_tools(const jinja::Value& tools);

}  // namespace inferometer::expr
