package dfs

import "skep/internal/auth"

// As gives the principal of a user who has logged in.
func As(user auth.Principal) Principal { return Principal{Name: user.Name, Superuser: user.Admin} }
