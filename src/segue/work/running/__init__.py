"""Carry out a plan: `segue run`, `segue go` and `segue task`.

To follow a run from top to bottom, read these in order:

    start.py       takes the run's lock, checks the run with the next three, and hands it to waves.py
    resume.py      makes a new run, or loads the run to resume
                   (fix_pull.py makes the run for a pull request's comments and CI)
    preflight.py   refuses whatever would fail later, before anything is spent
    early_warnings.py  warns of what may surprise the user, also before anything is spent
    waves.py       runs the tasks wave by wave, each task in a thread, while lease.py holds the lease
    stages.py      takes one task through preparing, building, checking, reviewing and merging
    merge.py       merges the finished run into the user's branch, if that was asked for
                   (merge_reviews.py decides whether its reviews are enough)
    publish.py     or pushes it and opens a pull request, which description.py describes
    outcome.py     turns the saved state into the result that callers see

The building stage gets its files from one of three kinds of builder:

    failover.py    a local agent, replaced by the next one if it cannot finish (builders.py ranks them)
    hosted.py      a hosted agent, which pushes a branch
    host_turn.py   a host (the agent that the user talks to) that claimed the task with `segue task`, in claims.py

The user hears and steers a run through these:

    steering.py     a builder's question, and the user's note in answer
    feed.py         what has happened so far
    models.py       which tool gets which model
    notify.py       the user's command that is called when the run ends
    saved_runs.py   lists runs, follows a feed, and opens a builder's conversation
    task_diff.py    shows what one task has changed
    drop.py         removes a run, and keeps its work

The rest supports those:

    state.py           the run as it is saved before each step, so that it can resume after a kill
    run_context.py     the settings, locks and stop signal that the tasks share
    agent_turn.py      runs one turn of a local agent, and records it
    worktree_setup.py  gives a worktree its environment, and runs the set-up command and the gate in it
    baseline.py        runs the gate once before any builder starts
    task_commit.py     makes a task's one commit, with the user's git hooks and signature
    leftovers.py       removes the worktrees that a kill left behind
    prompts.py         the words that a builder is given; builder_input.py gathers what goes into them
    privacy.py         keeps private context out of files and saved answers
"""
