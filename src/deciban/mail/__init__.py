"""The spam filter: verdicts, learning, pass-through and the spamd protocol, over the ordinary model."""
