_last_noninteractive_df = {}


def remember(frame):
    _last_noninteractive_df.clear()
    _last_noninteractive_df[f"df-{id(frame)}"] = frame.copy(deep=False)
