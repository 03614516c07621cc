processor:
  ignoreTypes: ["List$"]
  ignoreFields: ["TypeMeta$", "^metadata$"]
render:
  kubernetesVersion: "1.34"
