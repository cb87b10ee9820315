"""Install Segue's hooks, MCP server and skills in WorkBuddy."""

from segue.tools.codebuddy.wiring import CodeBuddyWiring


class WorkBuddyWiring(CodeBuddyWiring):
    """The same as CodeBuddy Code's, in WorkBuddy's folders. It has not been tried in the real application."""

    project_folder = ".workbuddy"
    is_verified = False


WIRING = WorkBuddyWiring
