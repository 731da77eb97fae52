#pragma once

#include <string>

namespace inferometer::scoring {

// Porter's stem of a word of lower-case ASCII letters and digits, with the changes that NLTK makes to it.
std::string stem(std::string word);

}  // namespace inferometer::scoring
