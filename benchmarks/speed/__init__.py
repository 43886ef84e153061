"""Speed and size. Rates are events per CPU second, so that other work on the machine disturbs them less."""
