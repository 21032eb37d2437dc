"""The names of files and folders that often hold credentials. `from-dir` leaves them out, and preflight asks first."""

import re

SECRET_NAME = re.compile(
    r"(?!.*\.(?:example|sample|template|pub)$)"
    r"(?:\.env(?:[._-].*|rc)?|.*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519).*|\.(?:ssh|aws|gnupg|kube|docker|netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)"
    r"|\.\w+_history|kubeconfig|\.?(?:credentials|secrets?)(?:(?:\.\w+)?\.(?:json|ya?ml|toml|ini|txt|csv))?"
    r"|\.vault-token|\.dev\.vars|\.claude\.json)(?:\.(?:bak|backup|old|orig)|~)?",
    re.IGNORECASE,
)
