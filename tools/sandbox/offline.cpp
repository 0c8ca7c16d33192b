#include "sandbox/offline.h"

#include <cstdlib>

namespace oomlint::sandbox {

std::map<std::string, std::string> offlineEnvironment(Policy policy,
                                                      const std::filesystem::path &folder) {
  const std::string runs = "file://" + (folder / "mlflow").string();
  std::map<std::string, std::string> variables{{"CLEARML_OFFLINE_MODE", "1"},
                                               {"COMET_AUTO_LOG_DISABLE", "1"},
                                               {"COMET_ERROR_TRACKING_ENABLE", "0"},
                                               {"COMET_MODE", "DISABLED"},
                                               {"COMET_START_ONLINE", "0"},
                                               {"HF_HUB_DISABLE_TELEMETRY", "1"},
                                               {"MLFLOW_ALLOW_FILE_STORE", "true"},
                                               {"MLFLOW_DISABLE_TELEMETRY", "true"},
                                               {"MLFLOW_TRACKING_URI", runs},
                                               {"NEPTUNE_MODE", "debug"},
                                               {"SWANLAB_MODE", "disabled"},
                                               {"WANDB_ERROR_REPORTING", "false"},
                                               {"WANDB_MODE", "disabled"}};
  // These name records on the user's server, which the empty store does not have.
  for (const char *name : {"MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID"})
    if (std::getenv(name)) variables[name] = "";
  if (policy.allowNetwork) return variables;
  variables.insert({{"HF_DATASETS_OFFLINE", "1"},
                    {"HF_HUB_OFFLINE", "1"},
                    {"TRANSFORMERS_OFFLINE", "1"},
                    {"UV_OFFLINE", "1"},
                    {"GLOO_SOCKET_IFNAME", "lo"},
                    {"NCCL_SOCKET_IFNAME", "lo"},
                    {"TP_SOCKET_IFNAME", "lo"}});
  return variables;
}

} // namespace oomlint::sandbox
