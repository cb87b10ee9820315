"""Operations that span several layers, such as init, install, doctor, status and starting a session."""
