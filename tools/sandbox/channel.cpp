#include "sandbox/channel.h"

#include <array>
#include <climits>

namespace oomlint::sandbox {

void tell(int channel, News news, const std::string &text) {
  // Up to this size, what two processes write is never mixed.
  const std::string record = static_cast<char>(news) + text.substr(0, PIPE_BUF - 2);
  const std::size_t size = std::char_traits<char>::length(record.c_str()) + 1;
  while (::write(channel, record.c_str(), size) < 0 && errno == EINTR) {
  }
}

std::vector<std::pair<News, std::string>> Inbox::read() {
  std::array<char, 65536> bytes{};
  const ssize_t size = ::read(channel_.get(), bytes.data(), bytes.size());
  if (size == 0) channel_ = {};
  if (size > 0) pending_.append(bytes.data(), static_cast<std::size_t>(size));
  std::vector<std::pair<News, std::string>> all;
  for (std::size_t end = 0; (end = pending_.find('\0')) != std::string::npos;) {
    all.emplace_back(static_cast<News>(pending_[0]), pending_.substr(1, end - 1));
    pending_.erase(0, end + 1);
  }
  return all;
}

} // namespace oomlint::sandbox
