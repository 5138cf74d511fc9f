"""Reading back the folder that a dialogue wrote, to ask about the agreed plan or to meet again over it."""
