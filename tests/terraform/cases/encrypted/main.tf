terraform {
  encryption {
    key_provider "pbkdf2" "test" { passphrase = "only a test's passphrase" }
    method "aes_gcm" "test" { keys = key_provider.pbkdf2.test }
    state { method = method.aes_gcm.test }
  }
}

resource "terraform_data" "anything" {}
