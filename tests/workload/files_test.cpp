#include "input/files.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <zlib.h>
#include <zstd.h>

#include "input/file_names.hpp"
#include "input/unpack.hpp"
#include "support/errors.hpp"
#include "support/temp_folder.hpp"
#include "workload/memory_bytes.hpp"

namespace inferometer::workload {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using namespace std::string_literals;

std::string gzip(const std::string& text) {
  const TempFolder folder;
  gzFile file = gzopen((folder.path() / "a").c_str(), "wb");
  gzfwrite(text.data(), 1, text.size(), file);
  gzclose(file);
  return read_file(folder.path() / "a", text.size() + 1000);
}

std::string zstd(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

std::string unpacked(const std::string& stored, std::size_t piece_in = 4096, std::size_t piece_out = 4096) {
  const auto bytes = input::unpack({}, std::make_unique<MemoryBytes>(stored, piece_in), "rows");
  std::string all;
  std::string block(piece_out, '\0');
  while (const std::size_t count = bytes->read(block.data(), block.size())) all.append(block, 0, count);
  return all;
}

TEST(Unpack, MembersJoinHoweverTheyAreRead) {
  EXPECT_TRUE(rc::check([](const std::vector<std::string>& members, bool use_gzip) {
    std::string text = "[";
    std::string stored = use_gzip ? gzip(text) : zstd(text);
    for (const std::string& member : members) {
      text += member + member;
      stored += use_gzip ? gzip(member + member) : zstd(member + member);
    }
    const auto piece = rc::gen::inRange<std::size_t>(1, 300);
    RC_ASSERT(unpacked(stored, *piece, *piece) == text);
  }));
}

TEST(Unpack, PaddingSkippedFramesAndASecondLayerAreUndone) {
  const std::string text(300'000, 'a');
  EXPECT_EQ(unpacked(gzip(text) + std::string(512, '\0')), text);
  EXPECT_EQ(unpacked("\x50\x2A\x4D\x18\x01\0\0\0x"s + zstd(text)), text);
  EXPECT_EQ(unpacked(gzip(zstd(text))), text);
  for (const char* plain : {"", "x", "BZh, he said", "PAR1,PAR2"}) EXPECT_EQ(unpacked(plain), plain);
}

TEST(Unpack, EveryCutIsAnError) {
  for (const std::string& whole : {gzip("one\ntwo\n"), zstd("one\ntwo\n")}) {
    for (std::size_t size = 4; size < whole.size(); ++size) {
      EXPECT_THAT(error_from([&] { unpacked(whole.substr(0, size)); }), HasSubstr("is cut short")) << size;
    }
  }
}

TEST(Unpack, WhatCannotBeReadIsNamed) {
  std::string flipped = gzip("one");
  flipped[flipped.size() - 6] ^= 1;
  const std::vector<std::pair<std::string, std::string>> cases{
      {flipped, "rows: error: the gzip data is damaged: incorrect data check"},
      {gzip("one") + "two", "gzip data is damaged"},
      {zstd("one") + "two more", "zstd data is damaged"},
      {"\x28\xB5\x2F\xFD\0\xA0\x01\0\0"s, "over the limit of 128 MiB"},
      {gzip(gzip(gzip(gzip("one")))), "more than 3 times"},
      {gzip(std::string(257, 'a') + "ustar  \0"s), "a tar archive"},
      {"PK\x03\x04", "a zip archive"},
      {"\xFD\x37zXZ\0"s, "xz"},
      {"BZh91AY&SY", "bzip2"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"},
  };
  for (const auto& entry : cases)
    EXPECT_THAT(error_from([&] { unpacked(entry.first); }), HasSubstr(entry.second));
  EXPECT_THAT(error_from([] { input::open_bytes("builtin:azure"); }), HasSubstr("builtin:azure-conv"));
}

TEST(DataFiles, FoldersAndGlobsGiveDataInNameOrder) {
  const TempFolder folder;
  for (const char* inner : {"sub/deep", ".git", "__MACOSX", "none"})
    create_directories(folder.path() / inner);
  for (const char* name : {"b.jsonl", "a.JSON.gz", "x[1].log", "cat.png", "README.txt", "dataset_info.json",
                           "._b.jsonl", ".git/c.json", "__MACOSX/d.json", "sub/c.csv", "sub/deep/d.jsonl"}) {
    folder.write(name, "12");
  }
  const std::string root = folder.path() / "";
  const auto list = [&](const std::string& path) {
    std::vector<std::string> files = input::list_data_files(root + path);
    for (std::string& file : files) file.erase(0, root.size());
    return files;
  };
  EXPECT_THAT(list(""), ElementsAre("a.JSON.gz", "b.jsonl", "sub/c.csv", "sub/deep/d.jsonl"));
  EXPECT_THAT(list("*"), ElementsAre("a.JSON.gz", "b.jsonl"));
  EXPECT_THAT(list("**/*.json*"), ElementsAre("b.jsonl", "sub/deep/d.jsonl"));
  EXPECT_THAT(list("s?b/**"), ElementsAre("sub/c.csv", "sub/deep/d.jsonl"));
  EXPECT_THAT(list("*.log"), ElementsAre("x[1].log"));
  EXPECT_THAT(list("x[1].log"), ElementsAre("x[1].log"));
  EXPECT_THAT(error_from([&] { list("none"); }), HasSubstr("no data files"));
  EXPECT_THAT(error_from([&] { list("*.tsv"); }), HasSubstr("no file matches"));
  EXPECT_EQ(input::stored_size(root + "b.jsonl"), 2);
  EXPECT_EQ(input::stored_size(root + "gone"), std::nullopt);
  create_directory_symlink(folder.path(), folder.path() / "sub/loop");
  EXPECT_THAT(error_from([&] { list(""); }), HasSubstr("leads back"));
}

TEST(DataFiles, NamesTellTheirFormatAndSplit) {
  const std::vector<std::array<std::string, 3>> cases{
      {"3.0.0/train-00000-of-00003.parquet", "parquet", "train"},
      {"data/train_sft-00000-of-00003-a3ecf92756993583.parquet", "parquet", "train_sft"},
      {"data/hard-00000-of-00001.parquet", "parquet", "hard"},
      {"test/data-00000-of-00001.arrow", "arrow", "test"},
      {"en/c4-validation.00000-of-00008.JSON.gz", "json", "validation"},
      {"my_dev1.csv.zst", "csv", "validation"},
      {"v1.2/latest.gz", "", ""},
  };
  for (const auto& [name, extension, split] : cases) {
    EXPECT_EQ(input::data_extension(name), extension) << name;
    EXPECT_EQ(input::split_of(name), split) << name;
  }
}

}  // namespace
}  // namespace inferometer::workload
