#include "scoring/rouge.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <span>
#include <vector>

#include "scoring/characters.hpp"

namespace inferometer::scoring {
namespace {

using Word = std::uint32_t;
using Words = std::span<const Word>;
using Vocabulary = std::map<std::string, Word>;

struct Text {
  std::vector<Word> words;
  std::vector<std::size_t> line_ends;  // Of those that have words.

  Words aligned() const { return Words{words}.first(std::min(words.size(), most_aligned_words)); }

  std::vector<Words> aligned_lines() const {
    std::vector<Words> lines;
    std::size_t start = 0;
    for (const std::size_t line_end : line_ends) {
      const std::size_t end = std::min(line_end, most_aligned_words);
      if (end > start) lines.push_back(Words{words}.subspan(start, end - start));
      start = end;
    }
    return lines;
  }
};

Text read_text(std::string_view whole, Vocabulary& vocabulary) {
  // The two characters outside ASCII whose lower case is in it. The second's has a combining dot behind it.
  constexpr char32_t kelvin = 0x212A;
  constexpr char32_t dotted_i = 0x130;
  Text text;
  std::string word;
  const auto end_word = [&] {
    if (word.empty()) return;
    const auto next = static_cast<Word>(vocabulary.size());
    text.words.push_back(vocabulary.try_emplace(word.size() > 3 ? stem(word) : word, next).first->second);
    word.clear();
  };
  each_character(whole, [&](char32_t written, std::string_view) {
    const char32_t code = written == kelvin ? U'k' : ascii_lower(written);
    if (code == dotted_i) word += 'i';
    if (is_ascii_alphanumeric(code)) {
      word += static_cast<char>(code);
    } else {
      end_word();
    }
    if (code == '\n') text.line_ends.push_back(text.words.size());
  });
  end_word();
  text.line_ends.push_back(text.words.size());
  return text;
}

double f_measure(std::size_t shared, std::size_t in_reply, std::size_t in_truth) {
  return shared == 0 ? 0 : 2 * static_cast<double>(shared) / static_cast<double>(in_reply + in_truth);
}

// Runs of one word or of two, sorted.
std::vector<std::uint64_t> runs_of(Words words, std::size_t length) {
  std::vector<std::uint64_t> runs;
  for (std::size_t at = 0; at + length <= words.size(); ++at)
    runs.push_back(std::uint64_t{words[at]} << 32U | words[at + length - 1]);
  std::ranges::sort(runs);
  return runs;
}

std::size_t count_shared(const std::vector<std::uint64_t>& first, const std::vector<std::uint64_t>& second) {
  std::vector<std::uint64_t> shared;
  std::ranges::set_intersection(first, second, std::back_inserter(shared));
  return shared.size();
}

double overlap(Words reply, Words truth, std::size_t length) {
  const auto in_reply = runs_of(reply, length);
  const auto in_truth = runs_of(truth, length);
  return f_measure(count_shared(in_reply, in_truth), in_reply.size(), in_truth.size());
}

// Finds the words of a truth that lie on a longest subsequence common to it and some piece of a reply.
class Aligner {
 public:
  std::vector<Word> matched(std::span<const Words> reply, std::span<const Words> truth) {
    std::vector<Word> words;
    for (const Words line : truth) {
      is_matched_.assign(line.size(), false);
      for (const Words other : reply) align(other, line);
      for (std::size_t at = 0; at < line.size(); ++at) {
        if (is_matched_[at]) words.push_back(line[at]);
      }
    }
    return words;
  }

 private:
  // Which of several longest ones is taken changes the score, so ties go as rouge-score's do.
  void align(Words reply, Words truth) {
    lengths_.assign(reply.size(), 0);
    skips_reply_.resize(reply.size() * truth.size());
    for (std::size_t t = 0; t < truth.size(); ++t) {
      std::uint32_t left = 0;
      std::uint32_t diagonal = 0;
      for (std::size_t r = 0; r < reply.size(); ++r) {
        const std::uint32_t above = lengths_[r];
        skips_reply_[t * reply.size() + r] = left > above;
        left = lengths_[r] = truth[t] == reply[r] ? diagonal + 1 : std::max(left, above);
        diagonal = above;
      }
    }
    for (std::size_t t = truth.size(), r = reply.size(); t > 0 && r > 0;) {
      if (truth[t - 1] == reply[r - 1]) {
        is_matched_[--t] = true;
        --r;
      } else if (skips_reply_[(t - 1) * reply.size() + r - 1]) {
        --r;
      } else {
        --t;
      }
    }
  }

  std::vector<std::uint32_t> lengths_;
  std::vector<bool> skips_reply_, is_matched_;
};

}  // namespace

std::array<double, rouge_names.size()> rouge(std::string_view reply, std::string_view truth) {
  Vocabulary vocabulary;
  const Text ours = read_text(reply, vocabulary);
  const Text theirs = read_text(truth, vocabulary);
  Aligner aligner;
  const std::size_t in_order =
      aligner.matched(std::array{ours.aligned()}, std::array{theirs.aligned()}).size();
  // A word of the reply counts once, however many lines of the truth it matches.
  const std::size_t by_line = count_shared(
      runs_of(aligner.matched(ours.aligned_lines(), theirs.aligned_lines()), 1), runs_of(ours.words, 1));
  return {overlap(ours.words, theirs.words, 1), overlap(ours.words, theirs.words, 2),
          f_measure(in_order, ours.words.size(), theirs.words.size()),
          f_measure(by_line, ours.words.size(), theirs.words.size())};
}

}  // namespace inferometer::scoring
