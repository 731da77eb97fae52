#pragma once

#include "config/findings.hpp"
#include "config/node.hpp"
#include "config/setting.hpp"

// Checks a tree against any table of settings.
namespace inferometer::config {

// Gives each key of a layer its main spelling, so that one layer's key replaces another's.
void standardize_keys(Node& layer, const Setting& schema, Findings& findings);

// Checks types and bounds, and removes unknown keys. Afterwards each block that is not null has every
// declared key, in the declared order, and each value that is not faulty has its declared type.
void check_values(Node& root, const Setting& schema, bool refuse_unknown_keys, Findings& findings);

// Then refuses or drops what the value of another key leaves without effect.
void check_conditions(Node& root, const Setting& schema, Findings& findings);

// The checked value of a key that is not written.
Node default_of(const Setting& setting);

// The form of an `either` that the node is written in. Any other setting is its own form.
const Setting& form_of(const Setting& setting, const Node& node);

// The declaration of one of the node's children, if there is one.
const Setting* setting_of(const Node& child, const Node& node, const Setting& setting);

}  // namespace inferometer::config
