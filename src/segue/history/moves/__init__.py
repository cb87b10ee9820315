"""Follow a project that was renamed or moved. The tools' own files keep the old folder, and are never changed."""
