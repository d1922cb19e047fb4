require ["vnd.dovecot.pipe", "copy", "imapsieve"];

pipe :copy "deciban-mail" ["learn", "--spam"];
