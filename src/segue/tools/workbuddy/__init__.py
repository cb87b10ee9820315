"""WorkBuddy: a desktop application that runs CodeBuddy's agent.

Its conversations are CodeBuddy Code's files, so most of the work is inherited from `codebuddy`. WorkBuddy adds a
database, `workbuddy.db`, from which its sidebar lists them.
"""
