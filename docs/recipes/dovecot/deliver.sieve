require ["vnd.dovecot.filter", "fileinto", "mailbox"];

# The header is believed only if the filter has run, which removes any forged copy.
if filter "deciban-mail" ["filter"] {
  if header :matches "X-Deciban" "Spam,*" {
    fileinto :create "Junk";
    stop;
  }
}
