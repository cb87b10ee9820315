"""The fields of a fresh composer and a fresh bubble. The editor does not load a row that lacks them."""

from segue.tools.cursor_cli.records import Record

TOOL_CAPABILITY = 15  # the editor's number for the ability to make calls


def _all_set_to(names: str, value: object) -> Record:
    """Give the same value to each of these fields, whose names are separated by spaces."""
    return dict.fromkeys(names.split(), value)


CONTEXT: Record = {"mentions": {}} | _all_set_to(
    "composers selectedCommits selectedPullRequests selectedImages selectedDocuments selectedVideos selectedDocs"
    " folderSelections fileSelections selections terminalSelections",
    [],
)

COMPOSER: Record = {
    "_v": 18,
    "text": "",
    "richText": "",
    "status": "completed",
    "agentBackend": "cursor-agent",
    "conversationState": "~",
    "context": CONTEXT,
    "modelConfig": {
        "modelName": "default",
        "maxMode": False,
        "selectedModels": [{"modelId": "default", "parameters": []}],
    },
    "capabilities": [
        {"type": TOOL_CAPABILITY, "data": {"bubbleDataMap": "{}"}},
        {"type": 19, "data": {}},
        {"type": 33, "data": {}},
    ],
    **_all_set_to("activeCustomMode pendingExitedCustomMode", None),
    **_all_set_to("conversationMap codeBlockData originalFileStates usageData", {}),
    **_all_set_to("totalLinesAdded totalLinesRemoved addedFiles removedFiles stopHookLoopCount", 0),
    **_all_set_to("hasLoaded isAgentic isNAL isQueueExpanded", True),
    **_all_set_to(
        "generatingBubbleIds newlyCreatedFiles newlyCreatedFolders allAttachedFileCodeChunksUris subComposerIds"
        " subagentComposerIds capabilityContexts todos queueItems trackedGitRepos",
        [],
    ),
    **_all_set_to(
        "applied hasChangedContext isSpec isSpecSubagentDone isProject isBestOfNParent isBestOfNSubcomposer"
        " isContinuationInProgress isFileListExpanded hasUnreadMessages gitHubPromptDismissed canvasPillCollapsed"
        " browserChipManuallyDisabled browserChipManuallyEnabled planModeSuggestionUsed debugModeSuggestionUsed"
        " isCreatingWorktree isApplyingWorktree isUndoingWorktree pendingCreateWorktree worktreeStartedReadOnly",
        False,
    ),
}

# No "checkpointId": a checkpoint that has no row of its own stops the chat with "Blob not found".
BUBBLE: Record = {
    "_v": 3,
    "text": "",
    "requestId": "",
    "unifiedMode": 2,
    "conversationState": "~",
    "tokenCount": {"inputTokens": 0, "outputTokens": 0},
    **_all_set_to(
        "isAgentic attachedHumanChanges existedPreviousTerminalCommand existedSubsequentTerminalCommand", False
    ),
    **_all_set_to(
        "approximateLintErrors lints codebaseContextChunks commits pullRequests attachedCodeChunks"
        " assistantSuggestedDiffs gitDiffs interpreterResults images attachedFolders attachedFoldersNew"
        " userResponsesToSuggestedCodeBlocks suggestedCodeBlocks diffsForCompressingFiles relevantFiles toolResults"
        " notepads capabilities multiFileLinterErrors diffHistories recentLocationsHistory recentlyViewedFiles"
        " fileDiffTrajectories docsReferences webReferences aiWebSearchResults attachedFoldersListDirResults"
        " humanChanges summarizedComposers cursorRules contextPieces",
        [],
    ),
}
