#pragma once

#include <string>
#include <vector>

#include "remote/cloud/exchange.hpp"
#include "remote/documents.hpp"

namespace inferometer::remote {

// Google's application default credentials: GOOGLE_APPLICATION_CREDENTIALS, else gcloud's file, else the
// metadata server. Every failure is an Error.
class GoogleAccount {
 public:
  GoogleAccount();

  // What authorizes a call to one of Google's APIs.
  std::vector<Header> headers();
  std::string project() const;

 private:
  std::string path_;  // Empty for the metadata server.
  json::Value file_;
  Renewed<std::string> token_;
};

}  // namespace inferometer::remote
