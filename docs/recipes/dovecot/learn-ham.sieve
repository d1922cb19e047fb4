require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment"];

# Deleting spam is not calling it ham. Add the names that your users' programs give the trash.
if environment :is "imap.mailbox" ["Junk", "Trash", "Deleted Items", "Deleted Messages"] {
  stop;
}

pipe :copy "deciban-mail" ["learn", "--ham"];
