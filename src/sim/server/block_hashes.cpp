#include "sim/server/block_hashes.hpp"

#include <xxhash.h>

#include <span>
#include <utility>

namespace inferometer::sim {
namespace {

std::vector<std::uint64_t> chain(std::span<const TokenId> ids, std::size_t block_size, std::uint64_t parent) {
  std::vector<std::uint64_t> hashes;
  hashes.reserve(ids.size() / block_size);
  for (; ids.size() >= block_size; ids = ids.subspan(block_size)) {
    parent = XXH3_64bits_withSeed(ids.data(), block_size * sizeof(TokenId), parent);
    hashes.push_back(parent);
  }
  return hashes;
}

// The same tokens as the reply will have, so that a conversation's next turn finds them.
void append_reply(std::vector<TokenId>& ids, const Choice& choice, const WordPool& words) {
  Rng text = choice.text;
  for (std::size_t i = 0; std::cmp_less(i, choice.output_tokens); ++i) {
    ids.push_back(choice.script ? (*choice.script)[i].id : words.draw(text).id);
  }
}

}  // namespace

void hash_blocks(Job& job, const SchedulerSettings& settings, const WordPool& words) {
  const auto block_size = static_cast<std::size_t>(settings.cache.block_size);
  const std::uint64_t root =
      Rng{settings.cache.hash_seed}.fork(job.adapter).fork(job.cache.salt.size()).fork(job.cache.salt).next();
  std::shared_ptr<const std::vector<TokenId>> prompt;
  std::shared_ptr<const std::vector<std::uint64_t>> hashes;
  for (Choice& choice : job.choices) {
    if (!choice.prompt_ids) continue;
    if (choice.prompt_ids != prompt) {
      prompt = choice.prompt_ids;
      hashes = std::make_shared<const std::vector<std::uint64_t>>(chain(*prompt, block_size, root));
    }
    choice.prompt_ids.reset();
    choice.blocks.prompt = hashes;
    if (!settings.batching) continue;  // With set delays, generated tokens take no blocks.
    const auto unhashed = std::span{*prompt}.last(prompt->size() % block_size);
    std::vector<TokenId> rest{unhashed.begin(), unhashed.end()};
    append_reply(rest, choice, words);
    choice.blocks.reply = chain(rest, block_size, hashes->empty() ? root : hashes->back());
  }
}

}  // namespace inferometer::sim
